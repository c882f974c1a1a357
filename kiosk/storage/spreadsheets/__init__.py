"""Import and export of price lists and sales as CSV and XLSX files."""
