"""Reused keys, zero gradients and batched conds: each is found at the line that ends `# here`."""

import linecache

import jax
import jax.numpy as jnp
import pytest
from jax import lax, random

import jpviz
from tests.analysis.shapes import f32, i32

KEY, RAW_KEY = jax.eval_shape(random.key, 0), jax.eval_shape(random.PRNGKey, 0)
FLAGS = jax.ShapeDtypeStruct((16,), bool)
MISTAKES, INNOCENT = {}, {}


def mistake(kind, *args, says=""):
    def register(fn):
        MISTAKES[fn.__name__] = (fn, args, kind, says)
        return fn

    return register


def innocent(*args):
    def register(fn):
        INNOCENT[fn.__name__] = (fn, args)
        return fn

    return register


def noisy(key, x):
    return x + random.normal(key, x.shape)


@mistake("key_reuse", KEY, says="key was already used for place")
def one_key_for_two_draws(key):
    place = random.uniform(key, (3,))
    speed = random.uniform(key, (3,))  # here
    return place, speed


@mistake("key_reuse", RAW_KEY, says="already split")
def one_key_split_twice(key):
    key, _ = random.split(key)
    maze_keys = random.split(key, 4)
    start_keys = random.split(key, 4)  # here
    return jax.vmap(random.uniform)(maze_keys), jax.vmap(random.uniform)(start_keys)


@mistake("key_reuse", KEY, f32(2), says="every iteration")
def same_key_in_every_iteration(key, start):
    def step(place, _):
        kick = random.normal(key, place.shape)  # here
        return place + kick, kick

    return lax.scan(step, start, length=10)


@mistake("key_reuse", RAW_KEY, f32(), says="every iteration")
def new_key_is_not_carried(key, x):
    def step(state):
        key, x = state
        _, subkey = random.split(key)  # here
        return key, x + random.uniform(subkey)

    return lax.while_loop(lambda state: state[1] < 9, step, (key, x))[1]


@mistake("key_reuse", KEY, f32(2), says="each time that this line runs")
def same_key_in_a_python_loop(key, x):
    for _ in range(3):
        x = x * random.bernoulli(key, 0.9, x.shape)  # here
    return x


@mistake("key_reuse", KEY, f32(2))
def one_key_for_two_jitted_calls(key, x):
    first = jax.jit(noisy)(key, x)
    second = jax.jit(noisy)(key, 2 * x)  # here
    return first, second


@mistake("key_reuse", RAW_KEY)
def one_element_of_a_split_twice(key):
    keys = random.split(key, 3)
    mean = random.normal(keys[1])
    return mean, random.gamma(keys[1], 2.0)  # here


@mistake("key_reuse", KEY, i32())
def same_number_folded_in(key, step):
    mask = random.bernoulli(random.fold_in(key, step + 1))
    return mask, random.normal(random.fold_in(key, step + 1))  # here


@mistake("key_reuse", KEY, f32(4))
def one_batch_of_keys_twice_under_grad(key, w):
    keys = random.split(key, 4)

    def loss(w):
        gain = jax.vmap(random.normal)(keys)
        shift = jax.vmap(random.laplace)(keys)  # here
        return jnp.sum((gain * w + shift) ** 2)

    return jax.grad(loss)(w)


@mistake("key_reuse", KEY, f32())
def used_in_a_branch_and_after_it(key, x):
    x = lax.cond(x > 0, lambda: random.normal(key), lambda: x)
    return x + random.uniform(key)  # here


@mistake("key_reuse", KEY, says="not independent")
def parent_key_after_a_split(key):
    _, subkey = random.split(key)
    return random.normal(subkey), random.normal(key)  # here


@mistake("key_reuse", KEY, says="keys[…] was already used")
def one_key_of_a_batch_that_was_used(key):
    keys = random.split(key, 4)
    return (
        jax.vmap(random.normal)(keys),
        random.normal(keys[0]),  # here
    )


@mistake("key_reuse", KEY, f32(2), says="every iteration")
def same_keys_in_every_epoch(key, x):
    keys = random.split(key, 4)

    def epoch(_, x):
        return lax.scan(lambda x, key: (noisy(key, x), None), x, keys)[0]  # here

    return lax.fori_loop(0, 3, epoch, x)


@innocent(RAW_KEY)
def keys_split_rightly(key):
    key, for_place = random.split(key)
    keys = random.split(key, 2)
    return random.uniform(for_place), random.uniform(keys[0]), random.uniform(keys[1])


@innocent(KEY, f32(2))
def step_folded_into_the_key(key, start):
    return lax.fori_loop(0, 10, lambda at, x: noisy(random.fold_in(key, at), x), start)


@innocent(RAW_KEY, f32(2))
def key_carried_and_split(key, x):
    def step(state, _):
        key, subkey = random.split(state[0])
        return (key, noisy(subkey, state[1])), None

    key, x = lax.scan(step, (key, x), length=5)[0]
    return noisy(key, x)


@innocent(KEY, f32(2))
def keys_scanned_and_indexed(key, x):
    scanned, indexed = random.split(key, (2, 5))
    x = lax.scan(lambda x, key: (noisy(key, x), None), x, scanned)[0]
    return lax.fori_loop(0, 5, lambda at, x: noisy(indexed[at], x), x)


@innocent(KEY, f32())
def one_key_in_either_branch(key, x):
    return lax.cond(x > 0, random.cauchy, random.normal, key)


@innocent(KEY, f32(16))
def one_key_in_either_branch_under_vmap(key, x):
    return jax.vmap(one_key_in_either_branch)(random.split(key, 16), x)


@innocent(KEY, f32(4))
def one_key_on_either_side_of_a_where(key, x):
    return jnp.where(x > 0, 2 * random.normal(key, (4,)), random.uniform(key, (4,)))


@innocent(KEY, f32(2))
def cloned_on_purpose(key, x):
    return noisy(random.clone(key), x), noisy(random.clone(key), -x)


@innocent(KEY, f32(2))
def finite_difference(key, x):
    return (noisy(key, x + 0.1) - noisy(key, x - 0.1)) / 0.2


@innocent(KEY, f32(2))
def loss_and_its_gradient(key, x):
    def loss(x):
        return jnp.sum(noisy(key, x) ** 2)

    return loss(x), jax.grad(loss)(x + jax.grad(loss)(x))


@innocent(KEY, f32(2))
def drawn_again_by_a_checkpoint(key, x):
    return jax.value_and_grad(jax.checkpoint(lambda x: jnp.sum(noisy(key, x) ** 2)))(x)


@innocent(KEY)
def samplers_with_loops_of_their_own(key):
    a, b, c, d = random.split(key, 4)
    drawn = random.poisson(a, 3.0), random.permutation(b, 9), random.randint(c, (), 0, 9)
    return drawn, random.beta(d, 1.0, 2.0)


@mistake("zero_gradient", f32(4), f32(4), KEY, says="logits (f32[4]) is always 0")
@jax.grad
def gradient_through_a_sample(logits, payouts, key):
    arm = random.categorical(key, logits)  # here
    return payouts[arm]


@mistake("zero_gradient", {"w": f32(5, 3), "b": f32(3)}, f32(4, 5), i32(4), says="1 more array")
@jax.value_and_grad
def argmax_before_the_loss(params, x, labels):
    chances = jax.nn.softmax(x @ params["w"] + params["b"])
    guesses = jnp.argmax(chances, axis=-1)  # here
    return jnp.mean((guesses - labels) ** 2.0)


@mistake("zero_gradient", {"gain": f32(8), "level": f32()}, f32(8), says="a comparison")
@jax.jit
def threshold_in_a_train_step(params, x):
    def loss(params):
        is_on = x > params["level"]  # here
        return jnp.sum(jnp.where(is_on, x * params["gain"], 0))

    return jax.tree.map(lambda p, g: p - g, params, jax.grad(loss)(params))


@mistake("zero_gradient", f32(), f32(8), says="a cast to i32")
@jax.grad
@jax.jit
def position_cast_to_an_index(position, table):
    index = (position * 8).astype(int)  # here
    return table[index]


@mistake("zero_gradient", f32(4), f32(6, 4), says="round")
@jax.grad
def rounded_in_a_scan(w, xs):
    def step(total, x):
        quantised = jnp.round(w * 4) / 4  # here
        return total + quantised @ x, None

    return lax.scan(step, 0.0, xs)[0]


@mistake("zero_gradient", f32(3, 4), says="sign")
def sign_under_vmap(ws):
    def loss(w):
        return jnp.sign(w).sum()  # here

    return jax.vmap(jax.grad(loss))(ws)


@innocent(f32(4, 2), f32(4, 2), f32(4))
def target_behind_stop_gradient(weights, target_weights, state):
    def loss(weights, target_weights):
        best = jnp.argmax(state @ target_weights)
        return ((state @ weights)[0] - lax.stop_gradient((state @ target_weights)[best])) ** 2

    return jax.grad(loss, (0, 1))(weights, target_weights)


@innocent(f32(4), f32(2, 4))
@jax.grad
def straight_through_rounding(weights, x):
    rounded = weights + lax.stop_gradient(jnp.round(weights) - weights)
    return jnp.sum((x @ rounded) ** 2)


@innocent(f32(4), f32(4))
def accuracy_beside_the_loss(w, level):
    def loss(w, level):
        return jnp.sum(w**2), jnp.mean(w > level)

    return jax.grad(loss, (0, 1), has_aux=True)(w, level)


@innocent(f32(8))
@jax.grad
def best_score_by_index(scores):
    return scores[jnp.argmax(scores)] * (scores[0] > 0)


def refresh(matrix, guess):
    return jnp.linalg.solve(matrix @ matrix.T + jnp.eye(128), guess)


@mistake("both_branches", FLAGS, f32(16, 128, 128), f32(16, 128), says="each of the 16 lanes")
@jax.vmap
def rare_solve_under_vmap(is_stale, matrix, guess):
    return lax.cond(is_stale, refresh, lambda _, guess: guess, matrix, guess)  # here


@mistake("both_branches", i32(16), f32(3, 128, 128), f32(16, 128), says="all 3 branches")
def experts_under_vmap_jit_and_grad(choices, experts, xs):
    @jax.jit
    def route(experts, choice, x):
        branches = [lambda x, n=n: jnp.tanh(x @ experts[n]) for n in range(3)]
        return lax.switch(choice, branches, x)  # here

    return jax.grad(lambda e: jax.vmap(route, (None, 0, 0))(e, choices, xs).sum())(experts)


@mistake("both_branches", FLAGS, f32(16), says="a while loop")
@jax.vmap
def iteration_in_a_branch(is_hard, x):
    def iterate(x):
        return lax.while_loop(lambda y: abs(y * y - x) > 1e-6, lambda y: (y + x / y) / 2, x)

    return lax.cond(is_hard, iterate, jnp.sqrt, x)  # here


@innocent(f32(), f32(16, 128, 128), f32(16, 128))
def one_predicate_for_all_lanes(age, matrix, guess):
    return jax.vmap(lambda m, g: lax.cond(age > 1, refresh, lambda _, g: g, m, g))(matrix, guess)


@innocent(FLAGS, f32(16, 100_000))
@jax.vmap
def cheap_branches(is_odd, x):
    return lax.cond(is_odd, lambda x: jnp.sin(2 * x) + 1, jnp.negative, x)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_found_once_at_its_line(name):
    fn, args, kind, says = MISTAKES[name]
    (finding,) = jpviz.trace(fn)(*args).findings
    assert finding.kind == kind
    line = linecache.getline(__file__, int(finding.source.rpartition(":")[2]))
    assert line.strip().endswith("# here")
    assert says in finding.message
    assert finding.remedy


@pytest.mark.parametrize("name", INNOCENT)
def test_a_program_that_only_looks_like_one_has_no_finding(name):
    fn, args = INNOCENT[name]
    assert jpviz.trace(fn)(*args).findings == ()
