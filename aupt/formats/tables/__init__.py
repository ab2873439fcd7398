"""Reading tables as people save them: CSV files and spreadsheets."""
