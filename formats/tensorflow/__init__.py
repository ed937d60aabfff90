"""TensorFlow's own formats: GraphDefs, event files, dumps of its passes and live functions."""
