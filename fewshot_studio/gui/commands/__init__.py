"""What the menus and keys do. Each command is declared once, beside its handler."""
