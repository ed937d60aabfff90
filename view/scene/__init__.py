"""From a pair of graphs to placed items: subject, excerpt, groups, outline, labels, drawing."""
