"""The exporter for pico-cnn: .tflite or Keras .h5 in, .pcnn out."""
