"""Small programs for a GPU's compiler. Each takes four devices, and returns (jitted, shapes).

A docstring gives, by hand, the bytes that each device sends round a ring, or the FLOPs. After
an edit, remake the files in recordings/ with `record_gpu`.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

f32, bf16 = jnp.float32, jnp.bfloat16
shape = jax.ShapeDtypeStruct


def _ring(devices, axis):
    """The mesh, and a maker of arrays on it."""
    mesh = Mesh(np.array(devices[:4]), (axis,))

    def array(extents, *spec, dtype=f32):
        return shape(extents, dtype, sharding=NamedSharding(mesh, P(*spec)))

    return mesh, array


def _on(devices, extents, dtype):
    return shape(extents, dtype, sharding=NamedSharding(Mesh(np.array(devices[:1]), ("one",)), P()))


def _mlp_loss(params, x):
    hidden = jnp.tanh(x @ params["up"])
    predicted = hidden @ params["down"]
    return jnp.sum(predicted**2)


def _descend(weight, grad):
    return weight - 0.01 * grad


def _train_step(params, x):
    grads = jax.grad(_mlp_loss)(params, x)
    return jax.tree.map(_descend, params, grads)


def _mlp(devices, *spec):
    _, array = _ring(devices, "data")
    params = {"up": array((512, 2048), *spec), "down": array((2048, 512), *spec)}
    step = jax.jit(_train_step, out_shardings={k: v.sharding for k, v in params.items()})
    return step, (params, array((32768, 512), "data"))


def data_parallel(devices):
    """Two gradients of 4 MiB, each all-reduced: 2 × 4 × 3/4 = 6 MiB each, 12 MiB in all.

    Each belongs to the product that makes that gradient, not to `_descend`.
    Five products of 2 × 32768 × 512 × 2048 = 68,719,476,736 FLOPs each, over all devices.
    """
    return _mlp(devices)


def fully_sharded(devices):
    """Two weights are gathered (1 MiB × 3 each) and two gradients reduce-scattered (4 MiB × 3/4
    each): 12 MiB. With all-reduces for the gradients, as on a CPU, 18 MiB.
    """
    return _mlp(devices, "data")


def tensor_parallel(devices):
    """One all-reduce of f32[1024,512] (2 MiB) at the second product: 2 × 2 × 3/4 = 3 MiB."""
    _, array = _ring(devices, "model")

    def block(x, up, down):
        hidden = jax.nn.gelu(x @ up)
        return x + hidden @ down

    x = array((1024, 512))
    weights = array((512, 2048), None, "model"), array((2048, 512), "model")
    return jax.jit(block, out_shardings=x.sharding), (x, *weights)


def scanned_layers(devices):
    """Six trips, each gathering one f32[512,512] weight: 6 × 256 KiB × 3 = 4.5 MiB."""
    _, array = _ring(devices, "data")

    def layers(x, weights):
        def layer(h, w):
            return jnp.tanh(h @ w), None

        return lax.scan(layer, x, weights)[0]

    x = array((8192, 512), "data")
    return jax.jit(layers, out_shardings=x.sharding), (x, array((6, 512, 512), None, "data"))


def written_collectives(devices):
    """From 1 MiB on each device: all_gather 3 MiB, psum_scatter (of 4 MiB) 3 MiB, all_to_all
    0.75 MiB, ppermute 1 MiB, psum 1.5 MiB. 9.25 MiB in all; the compiler adds nothing.
    """
    mesh, array = _ring(devices, "i")

    def exchange(x):
        x = jnp.sin(lax.all_gather(x, "i", tiled=True))
        x = jnp.sin(lax.psum_scatter(x, "i", tiled=True))
        x = jnp.sin(lax.all_to_all(x, "i", 0, 1, tiled=True))
        x = jnp.sin(lax.ppermute(x, "i", [(n, (n + 1) % 4) for n in range(4)]))
        return lax.psum(x, "i")

    mapped = jax.shard_map(exchange, mesh=mesh, in_specs=P("i"), out_specs=P())
    return jax.jit(mapped), (array((2048, 512), "i"),)


def resharded(devices):
    """Rows to columns: one all-to-all of 1 MiB, added by the compiler: 1 × 3/4 = 0.75 MiB."""
    mesh, array = _ring(devices, "i")

    def turn(x):
        return jnp.cos(lax.with_sharding_constraint(jnp.sin(x), NamedSharding(mesh, P(None, "i"))))

    return jax.jit(turn), (array((1024, 1024), "i"),)


def gated_gradient(devices):
    """Two products that a GPU merges, and one more. Each weight of 512 KiB is gathered, and its
    gradient reduce-scattered, at its own line: 6 × 512 KiB × 3/4 = 2.25 MiB.
    """
    _, array = _ring(devices, "data")

    def loss(params, x):
        gate = x @ params["gate"]
        up = x @ params["up"]
        predicted = (jax.nn.silu(gate) * up) @ params["down"]
        return jnp.sum(predicted**2)

    shapes = {"gate": (256, 512), "up": (256, 512), "down": (512, 256)}
    params = {name: array(extents, "data") for name, extents in shapes.items()}
    step = jax.jit(jax.grad(loss), out_shardings={k: v.sharding for k, v in params.items()})
    return step, (params, array((8192, 256), "data"))


def combined_sums(devices):
    """Two psums of arguments, which a GPU combines, unnamed: 2 × (1 + 0.5) × 3/4 = 2.25 MiB."""
    mesh, array = _ring(devices, "i")

    def add_up(a, b):
        return lax.psum(a, "i"), lax.psum(b, "i")

    mapped = jax.shard_map(add_up, mesh=mesh, in_specs=P("i"), out_specs=P())
    return jax.jit(mapped), (array((2048, 512), "i"), array((2048, 256), "i"))


def scanned_gradient(devices):
    """One device. Six trips each way, with one product forward and two backward:
    18 × 2 × 256 × 512 × 512 = 2,415,919,104 FLOPs in products.
    """

    def loss(weights, x):
        def layer(h, w):
            return jnp.tanh(h @ w), None

        return jnp.sum(lax.scan(layer, x, weights)[0] ** 2)

    return jax.jit(jax.grad(loss)), (
        _on(devices, (6, 512, 512), f32),
        _on(devices, (256, 512), f32),
    )


def attention_gradient(devices):
    """One device. Three projections, and their three weight gradients, of 2 × 1024 × 512 × 512 =
    536,870,912 FLOPs each; six products inside the attention of 1,073,741,824 each.

    The projections share an operand, so a GPU may merge some.
    """

    def loss(weights, x):
        q = x @ weights["q"]
        k = x @ weights["k"]
        v = x @ weights["v"]
        return jnp.sum((jax.nn.softmax(q @ k.T) @ v) ** 2)

    weights = {name: _on(devices, (512, 512), bf16) for name in "qkv"}
    return jax.jit(jax.grad(loss)), (weights, _on(devices, (1024, 512), bf16))


def convolution_gradient(devices):
    """One device. Two convolutions forward, and three backward."""

    def convolve(images, kernel):
        layout = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(images, kernel, (1, 1), "SAME", None, None, layout)

    def loss(kernels, images):
        hidden = jax.nn.relu(convolve(images, kernels[0]))
        return jnp.sum(convolve(hidden, kernels[1]) ** 2)

    kernels = [_on(devices, (3, 3, 16, 32), f32), _on(devices, (3, 3, 32, 64), f32)]
    return jax.jit(jax.grad(loss)), (kernels, _on(devices, (8, 32, 32, 16), f32))


def accumulated_gradients(devices):
    """XLA moves both all-reduces, of 4 MiB each, out of the loop: 2 × 2 × 4 × 3/4 = 12 MiB."""
    _, array = _ring(devices, "data")

    def accumulate(params, batches):
        def add(total, x):
            return jax.tree.map(jnp.add, total, jax.grad(_mlp_loss)(params, x)), None

        return lax.scan(add, jax.tree.map(jnp.zeros_like, params), batches)[0]

    params = {"up": array((512, 2048)), "down": array((2048, 512))}
    return jax.jit(accumulate), (params, array((8, 4096, 512), None, "data"))


def sharded_optimizer(devices):
    """Two gradients of 4 MiB are reduce-scattered, and two new weights gathered: 3 MiB each."""
    _, array = _ring(devices, "data")

    def step(weights, momentum, x):
        momentum = jax.tree.map(jnp.add, momentum, jax.grad(_mlp_loss)(weights, x))
        return jax.tree.map(_descend, weights, momentum), momentum

    shapes = {"up": (512, 2048), "down": (2048, 512)}
    state = tuple({k: array(v, *spec) for k, v in shapes.items()} for spec in [(), ("data",)])
    results = jax.tree.map(lambda leaf: leaf.sharding, state)
    return jax.jit(step, out_shardings=results), (*state, array((32768, 512), "data"))


def vocabulary_parallel(devices):
    """Each device looks up the rows that it has, so both lookups are all-reduced: f32[1024,256]
    (1.5 MiB) and f32[1024] (6 KiB). So is the sum over the vocabulary (6 KiB).
    """
    _, array = _ring(devices, "model")

    def loss(table, head, tokens):
        embedded = table[tokens]
        logits = embedded @ head
        chosen = jnp.take_along_axis(logits, tokens[:, None], axis=1)[:, 0]
        return jnp.log(jnp.exp(logits).sum(1)) - chosen

    weights = array((8192, 256), "model"), array((256, 8192), None, "model")
    return jax.jit(loss), (*weights, array((1024,), dtype=jnp.int32))


def expert_parallel(devices):
    """1 MiB of tokens on each device go to their experts and back: 2 × 3/4 = 1.5 MiB."""
    mesh, array = _ring(devices, "i")
    by_group, by_expert = NamedSharding(mesh, P("i")), NamedSharding(mesh, P(None, "i"))

    def experts(tokens, weights):
        sent = lax.with_sharding_constraint(jnp.sin(tokens), by_expert)
        done = lax.with_sharding_constraint(jnp.einsum("gecm,emf->gecf", sent, weights), by_expert)
        return jnp.cos(lax.with_sharding_constraint(jnp.tanh(done), by_group))

    return jax.jit(experts), (array((4, 4, 256, 256), "i"), array((4, 256, 256), "i"))


def ring_attention_gradient(devices):
    """Keys and values, of 1 MiB each, go four times round the ring each way: 16 MiB."""
    mesh, array = _ring(devices, "i")

    def attend(q, k, v):
        def step(state, _):
            total, k, v = state
            passed = lax.ppermute((k, v), "i", [(n, (n + 1) % 4) for n in range(4)])
            return (total + jnp.exp(q @ k.T) @ v, *passed), None

        return lax.scan(step, (jnp.zeros_like(q), k, v), length=4)[0][0]

    mapped = jax.shard_map(attend, mesh=mesh, in_specs=P("i"), out_specs=P("i"))
    gradient = jax.grad(lambda *qkv: jnp.sum(mapped(*qkv) ** 2), (0, 1, 2))
    return jax.jit(gradient), (array((4096, 256), "i"),) * 3


def scaled_product(devices):
    """One device. XLA expands the product into a call, and splits its contraction."""

    def activate(left, right, left_scales, right_scales):
        product = jax.nn.scaled_matmul(left, right, left_scales, right_scales)
        return jnp.tanh(product)

    values = [_on(devices, (2, rows, 2048), jnp.float8_e4m3fn) for rows in (1024, 512)]
    scales = [_on(devices, (2, rows, 64), jnp.float8_e8m0fnu) for rows in (1024, 512)]
    return jax.jit(activate), (*values, *scales)


SHARDED = (
    data_parallel, fully_sharded, tensor_parallel, scanned_layers, written_collectives, resharded,
    gated_gradient, combined_sums, accumulated_gradients, sharded_optimizer, vocabulary_parallel,
    expert_parallel, ring_attention_gradient,
)  # fmt: skip
ONE_DEVICE = (scanned_gradient, attention_gradient, convolution_gradient, scaled_product)
WITH_CUBLAS = (data_parallel, attention_gradient)
