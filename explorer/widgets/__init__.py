"""What pages are made of. Each shows names from the data as text, never as Markdown or HTML."""
