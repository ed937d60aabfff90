"""Stabilized Keras models."""

import keras
import tensorflow as tf
from checking import check, rows, same

import jitscope


def network(**options):
    keras.utils.set_random_seed(0)
    pool = keras.layers.GlobalAveragePooling1D()
    model = keras.Sequential([keras.Input((None, 3)), keras.layers.Dense(2, "tanh"), pool])
    model.compile("adam", "mse", metrics=["mae"], jit_compile=True, **options)
    return model


def dataset():
    batches = [(rows(4 * n).reshape(4, n, 3), rows(4, 2)) for n in (5, 7, 6, 8, 3, 7)]
    spec = tf.TensorSpec([4, None, 3]), tf.TensorSpec([4, 2])
    data = tf.data.Dataset.from_generator(lambda: batches, output_signature=spec)
    return data.apply(tf.data.experimental.assert_cardinality(len(batches)))


def fitted(model):
    history = model.fit(dataset(), validation_data=dataset(), epochs=2, shuffle=False, verbose=0)
    return history.history, model.predict(dataset(), verbose=0), model.get_weights()


@check
def a_keras_model_fits_evaluates_predicts_and_saves():
    model = jitscope.stabilize(network())
    same(fitted(model), fitted(network()))
    assert (model.stabilization.compilations, model.stabilization.saved) == (6, 9)
    model.compile("sgd", "mse", jit_compile=True)
    model.fit(dataset(), shuffle=False, verbose=0)
    assert model.stabilization.compilations == 8
    model.save("model.keras")
    model.export("exported", verbose=False)
    same(keras.saving.load_model("model.keras").get_weights(), model.get_weights())


@check
def a_keras_model_plans_from_its_dataset():
    fitted(jitscope.stabilize(network(), dataset().skip(1).take(3)))
    return 3


@check
def a_keras_model_takes_several_steps_at_a_time():
    models = jitscope.stabilize(network(steps_per_execution=2)), network(steps_per_execution=2)
    same(*map(fitted, models))
    assert models[0].stabilization.fallback is None
