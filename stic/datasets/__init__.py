"""Collections of scans: dataset tables, surveys of folders, labelled subjects and batches' records."""
