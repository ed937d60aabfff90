"""What differs between two graphs, and the union that shows both."""
