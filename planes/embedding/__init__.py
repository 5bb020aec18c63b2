"""The method of Gu, Yang, Yang and Sun (2016): bags of SIFT and STIP words, embedded, then classified."""
