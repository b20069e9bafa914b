"""What a person wrote: the tree, its parser, its printers and its arithmetic."""
