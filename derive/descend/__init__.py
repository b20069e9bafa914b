"""Update rules as data, the one loop, and the worked lines."""
