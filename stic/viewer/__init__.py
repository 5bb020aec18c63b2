"""The local web page for seeing, correcting and labelling planes."""
