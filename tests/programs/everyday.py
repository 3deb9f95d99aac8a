"""Programs with the structures of the large libraries' models, on Flax, Equinox and Diffrax alone.

Each case returns ``(fn, args)``. ``EXPECTED`` has the words that its author looks for.
"""

import jax
import jax.numpy as jnp
import optax
from jax import lax

KEY = jax.random.key(0)


def spec(*shape, dtype=jnp.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


def unet():
    import flax.linen as nn

    class DoubleConv(nn.Module):
        features: int

        @nn.compact
        def __call__(self, x):
            x = nn.relu(nn.Conv(self.features, (3, 3))(x))
            return nn.relu(nn.Conv(self.features, (3, 3))(x))

    class UNet(nn.Module):
        @nn.compact
        def __call__(self, x):
            skips = []
            for i, f in enumerate((16, 32, 64, 128)):
                x = DoubleConv(f, name=f"down{i}")(x)
                skips.append(x)
                x = nn.max_pool(x, (2, 2), (2, 2))
            x = DoubleConv(256, name="bottleneck")(x)
            for i, f in enumerate((128, 64, 32, 16)):
                x = nn.ConvTranspose(f, (2, 2), (2, 2))(x)
                x = jnp.concatenate([x, skips.pop()], -1)
                x = DoubleConv(f, name=f"up{i}")(x)
            return nn.Conv(1, (1, 1), name="head")(x)

    m = UNet()
    x = spec(2, 64, 64, 3)
    return m.apply, (jax.eval_shape(m.init, KEY, x), x)


def vae_step():
    import flax.linen as nn

    class Encoder(nn.Module):
        @nn.compact
        def __call__(self, x):
            h = nn.relu(nn.Dense(256)(x))
            return nn.Dense(16, name="mean")(h), nn.Dense(16, name="logvar")(h)

    class Decoder(nn.Module):
        @nn.compact
        def __call__(self, z):
            return nn.Dense(784)(nn.relu(nn.Dense(256)(z)))

    class VAE(nn.Module):
        def setup(self):
            self.encoder = Encoder()
            self.decoder = Decoder()

        def __call__(self, x, key):
            mean, logvar = self.encoder(x)
            z = mean + jnp.exp(0.5 * logvar) * jax.random.normal(key, mean.shape)
            return self.decoder(z), mean, logvar

    m = VAE()
    x = spec(32, 784)
    p = jax.eval_shape(m.init, KEY, x, KEY)
    opt = optax.adam(1e-3)

    def elbo(params, x, key):
        logits, mean, logvar = m.apply(params, x, key)
        reconstruction = optax.sigmoid_binary_cross_entropy(logits, x).sum(-1)
        kl = -0.5 * jnp.sum(1 + logvar - mean**2 - jnp.exp(logvar), -1)
        return jnp.mean(reconstruction + kl)

    @jax.jit
    def step(params, opt_state, x, key):
        loss, grads = jax.value_and_grad(elbo)(params, x, key)
        updates, opt_state = opt.update(grads, opt_state)
        return optax.apply_updates(params, updates), opt_state, loss

    return step, (p, jax.eval_shape(opt.init, p), x, KEY)


def kalman_filter():
    def smooth(A, H, Q, R, ys):
        def step(carry, y):
            mean, cov = carry
            mean = A @ mean
            cov = A @ cov @ A.T + Q
            innovation = y - H @ mean
            S = H @ cov @ H.T + R
            gain = jnp.linalg.solve(S, H @ cov).T
            mean = mean + gain @ innovation
            cov = cov - gain @ S @ gain.T
            return (mean, cov), mean

        _, means = lax.scan(step, (jnp.zeros(4), jnp.eye(4)), ys)
        return means

    return smooth, (spec(4, 4), spec(2, 4), spec(4, 4), spec(2, 2), spec(200, 2))


def conjugate_gradient():
    def laplacian(u):
        padded = jnp.pad(u, 1)
        return 4 * u - padded[:-2, 1:-1] - padded[2:, 1:-1] - padded[1:-1, :-2] - padded[1:-1, 2:]

    def solve(source):
        potential, _ = jax.scipy.sparse.linalg.cg(laplacian, source, maxiter=100)
        return potential

    return solve, (jnp.ones((32, 32)),)


def odeint_gradient():
    from jax.experimental.ode import odeint

    def lotka(y, t, p):
        prey, predator = y
        return jnp.array([p[0] * prey - p[1] * prey * predator, p[2] * prey * predator - predator])

    def misfit(p, y0, ts, data):
        ys = odeint(lotka, y0, ts, p)
        return jnp.sum((ys - data) ** 2)

    return jax.grad(misfit), (jnp.ones(3), jnp.ones(2), jnp.linspace(0, 5, 20), jnp.ones((20, 2)))


def gaussian_process():
    def kernel(a, b, scale):
        d = (a[:, None] - b[None]) / scale
        return jnp.exp(-0.5 * d**2)

    def nll(theta, x, y):
        Kxx = theta["amp"] * kernel(x, x, theta["scale"]) + theta["noise"] * jnp.eye(len(x))
        L = jnp.linalg.cholesky(Kxx)
        alpha = jax.scipy.linalg.cho_solve((L, True), y)
        fit = 0.5 * y @ alpha
        complexity = jnp.sum(jnp.log(jnp.diag(L)))
        return fit + complexity

    return jax.value_and_grad(nll), (
        {"amp": 1.0, "scale": 1.0, "noise": 0.1},
        jnp.ones(50),
        jnp.ones(50),
    )


def plain_gpt_step():
    def layer_norm(x, g, b):
        mean = x.mean(-1, keepdims=True)
        return g * (x - mean) / jnp.sqrt(x.var(-1, keepdims=True) + 1e-5) + b

    def attention(x, p):
        q, k, v = jnp.split(x @ p["qkv"], 3, -1)
        scores = q @ k.T / 8 + (1 - jnp.tri(len(x))) * -1e10
        return jax.nn.softmax(scores) @ v @ p["out"]

    def block(x, p):
        x = x + attention(layer_norm(x, *p["ln1"]), p)
        x = x + jax.nn.gelu(layer_norm(x, *p["ln2"]) @ p["up"]) @ p["down"]
        return x

    def gpt(params, ids):
        x = params["wte"][ids] + params["wpe"][: len(ids)]
        for p in params["blocks"]:
            x = block(x, p)
        return layer_norm(x, *params["lnf"]) @ params["wte"].T

    def loss(params, ids):
        logp = jax.nn.log_softmax(gpt(params, ids[:-1]))
        return -jnp.take_along_axis(logp, ids[1:, None], -1).mean()

    def sgd(params, ids):
        value, grads = jax.value_and_grad(loss)(params, ids)
        return jax.tree.map(lambda p, g: p - 1e-3 * g, params, grads), value

    ln = (spec(64), spec(64))
    b = {
        "qkv": spec(64, 192),
        "out": spec(64, 64),
        "up": spec(64, 256),
        "down": spec(256, 64),
        "ln1": ln,
        "ln2": ln,
    }
    return sgd, (
        {"wte": spec(500, 64), "wpe": spec(64, 64), "blocks": [b] * 6, "lnf": ln},
        spec(33, dtype=jnp.int32),
    )


def densenet():
    def layer(features, w):
        return jnp.tanh(jnp.concatenate(features) @ w)

    def dense_net(weights, x):
        features = [x]
        for w in weights:
            features.append(layer(features, w))
        return features[-1]

    return dense_net, ([spec(4 * n, 4) for n in range(1, 33)], spec(4))


def wide_switch():
    branches = [lambda x, k=k: jnp.sin(x) + k for k in range(50)]
    return (lambda i, x: lax.switch(i, branches, x)), (0, spec(4))


def message_passing():
    import flax.linen as nn

    class MessagePassing(nn.Module):
        @nn.compact
        def __call__(self, nodes, edges, senders, receivers):
            inputs = jnp.concatenate([nodes[senders], nodes[receivers], edges], -1)
            messages = nn.Dense(32)(nn.silu(nn.Dense(64)(inputs)))
            pooled = jax.ops.segment_sum(messages, receivers, len(nodes))
            return nodes + nn.Dense(32)(jnp.concatenate([nodes, pooled], -1)), edges + messages

    class GNN(nn.Module):
        @nn.compact
        def __call__(self, nodes, edges, senders, receivers):
            nodes, edges = (
                nn.Dense(32, name="embed_nodes")(nodes),
                nn.Dense(32, name="embed_edges")(edges),
            )
            for _ in range(5):
                nodes, edges = MessagePassing()(nodes, edges, senders, receivers)
            return nn.Dense(1, name="readout")(nodes.sum(0))

    a = spec(20, 4), spec(50, 3), spec(50, dtype=jnp.int32), spec(50, dtype=jnp.int32)
    return GNN().apply, (jax.eval_shape(GNN().init, KEY, *a), *a)


def neural_ode():
    import diffrax
    import equinox as eqx

    class Field(eqx.Module):
        mlp: eqx.nn.MLP

        def __call__(self, t, y, args):
            gate = jnp.tanh(t)
            return gate * self.mlp(y)

    def fit(field, y0, target):
        solution = diffrax.diffeqsolve(diffrax.ODETerm(field), diffrax.Heun(), 0.0, 1.0, 0.1, y0)
        return jnp.sum((solution.ys[-1] - target) ** 2)

    return eqx.filter_grad(fit), (Field(eqx.nn.MLP(2, 2, 16, 1, key=KEY)), jnp.ones(2), jnp.ones(2))


def flat_layers():
    """As in a functional Keras model, the stages of this list are only in its layers' names."""
    import flax.linen as nn

    class Flat(nn.Module):
        @nn.compact
        def __call__(self, x):
            for stage in range(1, 5):
                for block in range(1, stage + 2):
                    x = nn.Dense(8 * stage, name=f"stage{stage}_block{block}_dense")(x)
                    x = nn.LayerNorm(name=f"stage{stage}_block{block}_norm")(x)
            return nn.Dense(10, name="predictions")(x)

    return Flat().apply, (jax.eval_shape(Flat().init, KEY, spec(2, 8)), spec(2, 8))


EXPECTED = {
    "unet": ["down0", "bottleneck", "up3", "head"],
    "vae_step": ["encoder", "decoder", "kl", "backward"],
    "kalman_filter": ["×200", "gain", "innovation"],
    "conjugate_gradient": ["cg", "while", "laplacian"],
    "odeint_gradient": ["odeint", "lotka", "backward"],
    "gaussian_process": ["cholesky", "kernel", "∂theta"],
    "plain_gpt_step": ["block", "backward", "new params"],
    "densenet": ["×32"],
    "wide_switch": ["switch", "×47"],
    "message_passing": ["messages", "pooled", "readout"],
    "neural_ode": ["diffeqsolve", "while", "Field", "gate", "backward"],
    "flat_layers": ["stage1", "stage4", "predictions"],
}
CASES = {name: globals()[name] for name in EXPECTED}
