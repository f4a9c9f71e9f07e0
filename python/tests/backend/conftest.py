import keras_cleat

keras_cleat.install()
