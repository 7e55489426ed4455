"""The probability model behind the groups, fitted by EM. It knows no words, SQL or files."""
