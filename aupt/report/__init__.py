"""What people look at: results, pictures and reports."""
