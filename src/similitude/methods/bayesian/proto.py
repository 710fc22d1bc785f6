from dataclasses import dataclass, replace
from functools import cached_property, cache

import numpy as np
from scipy.special import stdtrit

from similitude.arrays import Array, Indices, Mask
from similitude.methods.bayesian.kernel import bend, blend, evening_bend, gaussian, matern, squared_distances
from similitude.methods.bayesian.pool import Pool
from similitude.methods.bayesian.pooling import fit_pool, subsample
from similitude.methods.bayesian.tune import T
from similitude.methods.interface import Assessment, Band, Runs

SAME, PROP, AFFINE, OWN = range(4)


@dataclass(frozen=True, eq=False)
class Scale:
    log: bool
    pool: Pool
    sizes: Array  # (K,) standardising spreads, signed
    means: Array  # (K,)
    cov: Array  # (K, K)
    noise: Array  # (K,) variance relative to sizes
    hetero: float
    relevance: Array
    prior: float


def fit(sources, categorical, options):
    x = np.vstack([s.runs.x for s in sources])
    y = np.concatenate([s.runs.y for s in sources])
    sd = np.concatenate([s.runs.sd for s in sources])
    owners = np.repeat(np.arange(len(sources)), [len(s.runs.y) for s in sources])
    K = len(sources)
    gaps = np.isnan(x)
    x = np.where(gaps, np.nansum(x, 0) / np.maximum((~gaps).sum(0), 1), x)
    low, span = x.min(0), np.ptp(x, axis=0)
    active = span > 1e-9
    low, span = np.where(active, low, low - 0.5), np.where(active, span, 1.0)
    x = (x - low) / span
    even = evening_bend(x) * ~categorical
    sign = 1.0 if (y > 0).all() else -1.0 if (y < 0).all() else 0.0
    ref = x[subsample(owners, K, 96)]
    scales = []
    for log in (False, True)[: 1 + (sign != 0)]:
        z = np.log(np.abs(y)) if log else y
        n = np.bincount(owners)
        if log:
            shape = np.exp(np.minimum(-2 * (z - (np.bincount(owners, z) / n)[owners]), 6))
        else:
            shape = y * y / np.maximum(np.bincount(owners, y * y) / n, 1e-300)[owners]
        pool, sizes, noise, hetero, ev = fit_pool(x, z, (sd / y) ** 2 if log else sd**2, shape, owners, K, even, active)
        v = pool.view(ref, False)
        cov = np.atleast_2d(np.cov(v.curves.T, ddof=0)) + np.diag(sizes**2 * 1e-6) if len(ref) > 1 else np.diag(sizes**2)
        rel = ((v.slopes / np.sqrt(cov.diagonal())[:, None]) ** 2).mean((0, 1)) * v.u.var(0) + 1e-12
        scales.append(Scale(log, pool, sizes, v.curves.mean(0), cov, noise, float(hetero), np.where(active, rel / rel.sum(), 1 / len(rel)), float(ev - log * z.mean())))
    return Base(tuple(s.name for s in sources), np.array([s.configuration for s in sources]), low, span, even, active, sign, float(np.abs(y).min()), tuple(scales), options.relatives)


@dataclass(frozen=True, eq=False)
class Hyp:
    kind: Indices
    mix: Array  # (H, K) base = curves @ mix + offset
    offset: Array
    level: Array
    spread: Array
    fam: Array  # factor on family features
    noise: Array  # sd

    def take(self, i):
        return Hyp(*(a[i] for a in vars(self).values()))


def config_weights(C, c):
    ok = ~np.isnan(c) & ~np.isnan(C).any(0)
    ok[ok] = np.ptp(C[:, ok], axis=0) > 0
    if not ok.any():
        return []
    A = np.vstack([C[:, ok], c[ok]])
    A = (A - A[:-1].mean(0)) / np.ptp(A, axis=0) / np.sqrt(ok.sum())
    r2 = squared_distances(A, A)
    out = []
    for k, nug in ((gaussian(r2 / 1.2**2), 1e-4), (matern(r2 / 0.8**2)[0], 0.05)):
        K = len(C)
        M = np.block([[k[:-1, :-1] + nug * np.eye(K), np.ones((K, 1))], [np.ones((1, K)), np.zeros((1, 1))]])
        out.append(np.linalg.solve(M, np.r_[k[-1, :-1], 1])[:K])
    return out


def cauchy(v, s):
    return -np.log(np.pi * s * (1 + (v / s) ** 2))


LOCAL = 0.5


def hypotheses(s, curves, z, cfg, relatives):
    K, n = len(s.means), len(z)
    sp = np.sqrt(s.cov.diagonal())
    typical = np.exp(np.log(sp).mean())
    W = np.array([np.full(K, 1 / K), *(np.eye(K) if K > 1 else []), *cfg])
    pr = np.r_[0.0, np.full(K * (K > 1), T["pr_single"] - np.log(K)), np.full(len(cfg), T["pr_config"])]
    pr -= np.logaddexp.reduce(pr)
    fam = np.exp(np.r_[0.0, np.full(K * (K > 1), T["single_shrink"]), np.full(len(cfg), T["cfg_shrink"])])
    rn = np.exp(0.5 * np.log(s.noise * s.sizes**2 / sp**2 + 1e-10).mean())

    def stats(W):
        return W @ s.means, np.sqrt(np.maximum(((W @ s.cov) * W).sum(1), (0.2 * np.abs(W) @ sp) ** 2 / np.abs(W).sum(1) ** 2))

    lv, spd = stats(W)
    H = len(W)
    rows = [(np.full(H, SAME), W, np.zeros(H), lv, spd, fam, rn * spd, pr)]
    if n:
        W2 = W * np.sign(s.sizes) * typical / sp
        lv2, sp2 = stats(W2)
        b = curves @ W2.T
        zbar, bbar = z.mean(), b.mean(0)
        if not s.log:
            g = z @ b / ((b * b).sum(0) + 1e-6 * sp2**2)
            g = np.where(np.abs(g) < 1e-30, 1e-30, g)
            lp = T["pr_prop"] + cauchy(np.log(np.abs(g)), 1.5) + np.where(g < 0, -2.5, 0) + np.log(LOCAL * 2.5)
            rows.append((np.full(H, PROP), W2 * g[:, None], np.zeros(H), lv2 * g, sp2 * np.abs(g), fam, rn * sp2 * np.abs(g), pr + lp))
        sz = z.std()

        def offset_density(level, size):
            near = cauchy(level - s.means.mean(), typical + size + s.means.std())
            return near if s.log else np.logaddexp(near, cauchy(level, 3 * size)) - np.log(2)

        if n > 1 and sz > 1e-12 * abs(zbar):
            g = sz / np.maximum(b.std(0), 0.05 * sp2) * np.where((z - zbar) @ b < 0, -1, 1)
            off, size = zbar - g * bbar, sp2 * np.abs(g)
            lp = T["pr_affine"] + cauchy(np.log(np.abs(g)), 1.0 if s.log else 1.5) + np.where(g < 0, -2.0, 0) + np.log(LOCAL * 2.5)
            lp = lp + offset_density(lv2 * g + off, size) + np.log(2.5 * size)
            rows.append((np.full(H, AFFINE), W2 * g[:, None], off, lv2 * g + off, size, fam, rn * size, pr + lp))
        else:
            sz = typical if s.log or not zbar else min(typical, abs(zbar))
        lp = T["pr_own"] + cauchy(np.log(sz / typical), 1.5) + np.log(2.0) + offset_density(zbar, sz) + np.log(2.5 * sz)
        own = tuple(np.array([v]) for v in (OWN, np.zeros(K), zbar, zbar, sz, 0.0, sz * np.exp(T["own_noise"]), lp))
        rows = rows + [own] if relatives else [own]
    cols = [np.concatenate(c) for c in zip(*rows)]
    return Hyp(*cols[:-1]), cols[-1]


KERNELS = ["lbias", "lgain", "lshift", "lfamily", "omap", "dev", "berr", "cross"]
WHITES = ["noise", "noise2", "nugget"]


class At:
    """Hypotheses at points."""

    def __init__(self, s, h, v, even):
        m, d = v.x.shape
        K, H = len(s.means), len(h.kind)
        self.v = v
        self.base = h.mix @ v.curves.T + h.offset[:, None]
        self.c = c = (self.base - h.level[:, None]) / h.spread[:, None]
        self.g = g = ((h.mix / h.spread[:, None]) @ v.slopes.transpose(1, 0, 2).reshape(K, -1)).reshape(H, m, d)
        self.e = e = (bend(v.x, even)[0] - 0.5) * 12**0.5
        uc = (v.u - 0.5) * 12**0.5
        sp = np.sqrt(s.cov.diagonal())
        k1 = max(K - 1, 1) ** -0.5
        fam = (v.curves - v.curves.mean(1, keepdims=True)) * (k1 / np.sqrt((sp**2).mean()))
        shape = (v.curves - s.means) / sp * np.sign(s.sizes)
        self.shape = shape = (shape - shape.mean(1, keepdims=True)) * k1
        self.fam = fam
        F = np.empty((H, m, 4 + 6 * d + 2 * K))
        F[..., 0] = 1
        F[..., 1] = c
        F[..., 2] = self.base / h.spread[:, None]
        F[..., 3] = np.sqrt(1 + c * c) * 2 - 2.5
        F[..., 4 : 4 + d] = g
        F[..., 4 + d : 4 + 2 * d] = g * (v.u - 0.5)
        F[..., 4 + 2 * d : 4 + 3 * d] = c[..., None] * e
        F[..., 4 + 3 * d :] = np.hstack([e, uc, e * e - 1, fam, shape])
        self.F = F
        if s.log:
            hs = np.exp(np.minimum(-2 * c * h.spread[:, None], 6))
        else:
            hs = self.base**2 / (h.level**2 + h.spread**2)[:, None]
        self.white = np.stack([np.ones_like(c), hs, np.ones_like(c)], 1)  # (H, 3, m)
        self.coords = np.where((h.kind == OWN)[:, None, None], e / 12**0.5, v.u - 0.5)


def kernels(s, a, b):
    H, m = a.c.shape
    d = a.e.shape[1]
    G = np.empty((H, len(KERNELS), m, b.c.shape[1]))
    wt = np.sqrt(T["relevance"] * s.relevance * d + 1 - T["relevance"])
    L = gaussian(squared_distances(a.v.u * wt, b.v.u * wt) * (1 / T["local"] ** 2 * 4 / d**0.5))
    G[:, 0] = L
    G[:, 1] = a.c[:, :, None] * b.c[:, None] * L
    G[:, 2] = a.g @ b.g.swapaxes(1, 2) * L
    G[:, 3] = a.fam @ b.fam.T * L
    G[:, 4] = matern(((a.c[:, :, None] - b.c[:, None]) / T["map_len"]) ** 2)[0]
    G[:, 6], G[:, 5] = s.pool.covariances(a.v, b.v)
    G[:, 7] = ((a.e * wt) @ (b.e * wt).T / d) ** 2
    return G


def diagonals(s, a):
    d = a.e.shape[1]
    wt = T["relevance"] * s.relevance * d + 1 - T["relevance"]
    D = np.ones((len(a.c), len(KERNELS), a.c.shape[1]))
    D[:, 1], D[:, 2], D[:, 3], D[:, 6], D[:, 7] = a.c**2, (a.g**2).sum(2), (a.fam**2).sum(1), s.pool.variances(a.v), (a.e**2 @ wt / d) ** 2
    return D


TIERS = dict(bias=3, gain=0, prop=0, curve=1, shift=1, stretch=1, gtrend=1, trend=1, utrend=1, quad=1, family=0, shape=0,
             lbias=2, lgain=2, lshift=2, lfamily=2, omap=2, dev=2, berr=3, cross=2, noise=4, noise2=4, nugget=3, res=2)


@cache
def layout(d, K):
    groups = [("bias", 1), ("gain", 1), ("prop", 1), ("curve", 1), *((n, d) for n in ("shift", "stretch", "gtrend", "trend", "utrend", "quad")), ("family", K), ("shape", K), *((n, 1) for n in [*KERNELS, *WHITES, "res"])]
    names = [g for g, _ in groups]
    group = np.repeat(np.arange(len(groups)), [c for _, c in groups])
    tier = np.array([TIERS[n] for n in names])
    where = {n: np.flatnonzero(group == i) for i, n in enumerate(names)}
    where = {n: slice(v[0], v[-1] + 1) for n, v in where.items()}
    return names, where, [np.eye(len(groups))[group], np.eye(5)[tier], np.array([[1.0, 0], [1, 0], [1, 0], [0, 1], [0, 1]])]


def priors(s, h, known):
    """Centres (H, T) of log variances, and variances at each level of the tree."""
    d, K, H = len(s.relevance), len(s.means), len(h.kind)
    names, w, tree = layout(d, K)
    c = np.tile(tree[0] @ np.array([T[n] for n in names]), (H, 1))
    rel = 0.5 * np.log(T["relevance"] * s.relevance + (1 - T["relevance"]) / d)
    for n in ("gtrend", "trend", "utrend", "quad"):
        c[:, w[n]] += rel
    OFF = -25.0
    for n in ("family", "shape", "lfamily"):
        c[:, w[n]] += np.log(h.fam + 1e-11)[:, None]
    sp = np.sqrt(s.cov.diagonal())
    c[:, w["dev"]] += 0.5 * np.log(np.exp(np.log(s.pool.deviations + 1e-20).mean())) + np.log(h.fam + 1e-11)[:, None]
    c[:, w["berr"]] += np.log(np.abs(s.sizes) / sp).mean()
    ln = np.log(h.noise / h.spread)[:, None] - 2 * known
    c[:, w["noise"]] += ln + 0.5 * np.log(1 - s.hetero + 1e-6)
    c[:, w["noise2"]] += ln + 0.5 * np.log(s.hetero + 1e-9)
    if s.log:
        c[:, w["prop"]] = OFF
    else:
        c[:, w["prop"]] -= 0.25 * np.log(1 + (h.level / h.spread / 5) ** 2)[:, None]
    leaf = np.tile(tree[0] @ np.array([T["sd_leaf"] * (w[n].stop - w[n].start > 1) for n in names]), (H, 1))
    sds = dict(bias=T["sd_bias"], berr=T["sd_berr"], noise=0.5, noise2=0.7)
    group = np.tile([sds.get(n, T["sd_group"]) for n in names], (H, 1))
    tier = np.tile([T["sd_tier"] * 0.5, T["sd_tier"], T["sd_rough"], 0, T["sd_noise"]], (H, 1))
    top = np.tile([T["sd_all"], 0.0], (H, 1))
    mask = np.ones_like(c)  # 0 pins a term
    def pin(rows, n, v):
        c[rows, w[n]], mask[rows, w[n]] = v, 0
    pin(h.kind == PROP, "prop", np.log(LOCAL))
    pin(h.kind == AFFINE, "gain", np.log(LOCAL))
    pin(h.kind >= AFFINE, "bias", 0.0)
    pin(h.kind == AFFINE, "prop", OFF)
    own = h.kind == OWN
    for n in names:
        if n not in ("bias", "noise", "nugget"):
            c[own, w[n]] = dict(res=0.0, trend=T["own_trend"] - 0.5 * np.log(d), quad=T["own_quad"] - 0.5 * np.log(d), cross=T["own_quad"]).get(n, OFF)
    c[own, w["noise"]] = T["own_noise"] - 2 * known
    tier[own] = [0, 0.7, 0.5, 0, 2.0]
    top[own] = [0.6, 0]
    group[own] *= 0.6
    rs = s.pool.shared + 1e-3
    lens = np.tile(T["res_len"] + 0.25 * np.log(d) - 0.7 * np.log(np.maximum(rs / rs.max(), 0.1)), (H, 1))
    lens[own] = T["own_len"] + 0.5 * np.log(d)
    return 2 * c, mask, [4 * a**2 for a in (leaf, group, tier, top)], lens


def tree_solve(F, Fy, variances, tree):
    """Gaussian tree: leaves have precision F and F*target Fy. Returns MAP, its penalty and the log determinant."""
    ups = []
    logdet = 0
    for v, M in zip(variances, [*tree, None]):
        k = 1 / (1 + F * v)
        ups.append((F, Fy, v * k))
        logdet = logdet - np.log(k).sum(1)
        if M is not None:
            F, Fy = (F * k) @ M, (Fy * k) @ M
    value, penalty = 0.0, 0.0
    for (F, Fy, vk), v, M in zip(ups[::-1], variances[::-1], [None, *tree[::-1]]):
        if M is not None:
            value = value @ M.T
        step = (Fy - F * value) * vk
        penalty = penalty + (step * step / (v + 1e-12)).sum(1)
        value = value + step
    return value, penalty, logdet


@cache
def normals(P, width, salt):
    half = np.random.default_rng(salt).standard_normal(((P + 1) // 2, width))
    return np.stack([half, -half], 1).reshape(-1, width)[:P]


def refine(Ft, G, Wh, X, r, kv, centre, mask, variances, lens0, len_sd, rough, theta, lens, tree, its):
    P, n, nf = Ft.shape
    nk = G.shape[1]
    Gf = G.reshape(P, nk, n * n)
    D2 = ((X[:, :, None] - X[:, None]) ** 2).reshape(P, n * n, -1)
    ii = np.arange(n)
    penalty = 0
    for it in range(its + 1):
        a = np.exp(theta)
        il = np.exp(-2 * lens)
        kr, slope = blend((D2 @ il[..., None]).reshape(P, n, n), rough[:, None, None])
        Kc = (Ft * a[:, None, :nf]) @ Ft.swapaxes(1, 2) + (a[:, None, nf : nf + nk] @ Gf).reshape(P, n, n) + kr * a[:, -1, None, None]
        white = (a[:, None, nf + nk : -1] @ Wh)[:, 0] + kv
        Kc[:, ii, ii] = Kc[:, ii, ii] * (1 + 1e-11) + white + 1e-8 * (1 + a[:, nf + 6, None])
        inv = np.linalg.inv(Kc)
        al = inv @ r[..., None]
        if it == its:
            break
        aa = al * al.swapaxes(1, 2)
        both = np.stack([aa, inv], 1)
        flat = both.reshape(P, 2, n * n)
        qg = np.concatenate([
            np.stack([(al.swapaxes(1, 2) @ Ft)[:, 0] ** 2, ((inv @ Ft) * Ft).sum(1)], 1),
            flat @ Gf.swapaxes(1, 2), both[:, :, ii, ii] @ Wh.swapaxes(1, 2), flat @ kr.reshape(P, -1, 1)], 2)
        qg = np.maximum(qg * a[:, None], 1e-30)
        q, g = qg[:, 0], qg[:, 1]
        ratio = np.log(q / g) + 1e-9
        ratio = np.clip(ratio, -3, 8)
        F = 0.5 * np.abs((q - g) / ratio) * mask + 1e-30
        value, penalty, _ = tree_solve(F, F * (theta - centre + ratio * T["damp"]), variances, tree)
        theta = centre + value * mask
        dk = (slope.reshape(P, -1, 1) * D2) * (il * a[:, -1:])[:, None]
        gl = 0.5 * ((flat[:, 0] - flat[:, 1])[:, None] @ dk)[:, 0]
        v = (al.swapaxes(1, 2) @ dk.reshape(P, n, -1)).reshape(P, n, -1)
        Fl = 0.5 * ((inv @ v) * v).sum(1)
        lens = lens + np.clip((gl - (lens - lens0) / len_sd**2) / (Fl + np.abs(gl) + 1 / len_sd**2), -0.7, 0.7)
    sign, logdet = np.linalg.slogdet(Kc)
    quad = (al[..., 0] * r).sum(1)
    ev = -0.5 * (logdet + quad)
    if its:
        F = 0.5 * g * np.minimum(g, 1) ** T["occam"] * mask
        ev = ev - 0.5 * (penalty + tree_solve(F, F, variances, tree)[2] + (((lens - lens0) / len_sd) ** 2 + np.log1p(Fl * len_sd**2)).sum(1))
    return np.where((sign > 0) & (quad >= 0), ev, -np.inf), theta, lens, inv, al[..., 0]


@dataclass(frozen=True, eq=False)
class Part:
    scale: int
    hyp: Hyp
    which: Indices
    weight: Array
    amp: Array
    lens: Array
    rough: Array
    inv: Array
    alpha: Array
    known: float


@dataclass(frozen=True, eq=False)
class Base:
    names: tuple[str, ...]
    configurations: Array
    low: Array
    span: Array
    even: Array
    active: Mask
    sign: float
    least: float
    scales: tuple[Scale, ...]
    relatives: bool

    def migrate(self, runs, configuration):
        x, y = (runs.x - self.low) / self.span, runs.y
        n, d = x.shape
        cfg = config_weights(self.configurations, configuration)
        sign = self.sign if not n else 1.0 if (y > 0).all() else -1.0 if (y < 0).all() else 0.0
        known = float(n > 0 and not np.isnan(runs.sd).any())
        cols, hyps = [], []
        best = max(s.prior for s in self.scales)
        for i, s in enumerate(self.scales):
            if s.log and not sign:
                continue
            z = np.log(np.abs(y)) if s.log else y
            v = s.pool.view(x) if n else None
            h, lp = hypotheses(s, v.curves if n else None, z, cfg, self.relatives)
            lp = lp + max(T["pr_scale"] * (s.prior - best), -4) - n * np.log(h.spread) - s.log * (z.sum() + 3 * (sign != self.sign))
            hyps.append(h)
            c, mask, var, lens = priors(s, h, known)
            H = len(lp)
            kv = np.nan_to_num((runs.sd / y) ** 2 if s.log else runs.sd**2)
            if n:
                at = At(s, h, v, self.even)
                data = at.F, kernels(s, at, at), at.white, at.coords, (z - at.base) / h.spread[:, None], kv / h.spread[:, None] ** 2
            else:
                data = (np.zeros((H, 0)),) * 6
            cols.append((np.full(H, i), np.arange(H), lp, c, mask, *var, lens, h.kind, *data))
        sc, hi, lp, c, mask, v0, v1, v2, v3, lens0, kind, *data = (np.concatenate(a) for a in zip(*cols))
        var = [v0, v1, v2, v3]
        names, w, tree = layout(d, len(self.names))
        H = len(lp)
        full = np.hypot(T["len_sd"], T["len_draw"])
        ev, theta, lens = 0, c, lens0
        if n:
            ev, theta, lens, *_ = refine(*data, c, mask, var, lens0, full, np.full(H, 0.5), c, lens0, tree, int(T["it_a"]))
        P = int(T["particles"]) if n < 40 else max(4, int(T["particles"] * (40 / n) ** 2))
        lw = lp + ev * T["temper"]
        q = np.exp((lw - lw.max()) * T["alloc"])
        q /= q.sum()
        pick = np.searchsorted(q.cumsum(), (np.arange(P) + 0.5) / P)
        cnt = np.bincount(pick, minlength=H)
        # each particle's prior is a random piece of the whole
        rho = T["draw"]
        shift = 0
        for lvl, (v, M) in enumerate(zip(var[::-1], [None, *tree[::-1]])):
            if M is not None:
                shift = shift @ M.T
            shift = shift + normals(P, v.shape[1], lvl) * np.sqrt(v[pick]) * rho
        cp = c[pick] + shift * mask[pick]
        clean = (np.arange(P) * 0.618034 + 0.3) % 1 < T["clean"]
        cp[:, w["noise"].start : w["noise2"].stop] -= 6 * clean[:, None]
        lp0 = lens0[pick] + T["len_draw"] * (normals(P, d, 7) + normals(P, 1, 8)) * 0.8
        rough = np.where((np.arange(P) * 0.754878) % 1 < 0.5, 1.0, 0.0)
        if n:
            th0 = cp + (theta - c)[pick] * 0.7
            ev, theta, lens, inv, alpha = refine(*(a[pick] for a in data), cp, mask[pick], [v[pick] * (1 - rho**2) for v in var], lp0, T["len_sd"], rough, th0, lp0 + 0.7 * (lens - lens0)[pick], tree, int(T["it_b"]))
        else:
            ev, theta, lens, inv, alpha = 0, cp, lp0, np.zeros((P, 0, 0)), np.zeros((P, 0))
        lw = lp[pick] + ev * T["temper"] - np.log(np.maximum(cnt, q * P)[pick] if 0 else cnt[pick])
        wt = np.exp(lw - lw.max())
        wt = np.maximum(wt - T["keep"], 0)
        wt /= wt.sum()
        parts = []
        for i, h in enumerate(hyps):
            k = np.flatnonzero((sc[pick] == i) & (wt > 0))
            if len(k):
                used, which = np.unique(hi[pick][k], return_inverse=True)
                kv = float(np.nanmedian((runs.sd / y) ** 2 if i else runs.sd**2)) if known else 0.0
                parts.append(Part(i, h.take(used), which, wt[k], np.exp(theta[k]), lens[k], rough[k], inv[k], alpha[k], kv))
        return Surrogate(self, runs, configuration, sign, tuple(parts))


@dataclass(frozen=True, eq=False)
class Surrogate:
    base: Base
    runs: Runs
    configuration: Array
    sign: float
    parts: tuple[Part, ...]

    def at(self, p, x):
        s = self.base.scales[p.scale]
        return At(s, p.hyp, s.pool.view((x - self.base.low) / self.base.span), self.base.even)

    @cached_property
    def _runs(self):
        return [self.at(p, self.runs.x) if len(self.runs.y) else None for p in self.parts]

    def cov(self, p, a, b):
        s = self.base.scales[p.scale]
        nf, P = a.F.shape[2], len(p.which)
        G = kernels(s, a, b)
        il = np.exp(-p.lens)[:, None]
        k = blend(squared_distances(a.coords[p.which] * il, b.coords[p.which] * il), p.rough[:, None, None])[0] * p.amp[:, -1, None, None]
        for h in range(len(G)):
            i = np.flatnonzero(p.which == h)
            k[i] += a.F[h] @ (b.F[h] * p.amp[i, None, :nf]).swapaxes(1, 2) + (p.amp[i, nf : nf + len(KERNELS)] @ G[h].reshape(len(KERNELS), -1)).reshape(len(i), *k.shape[1:])
        return k

    def moments(self, p, b, x, noise):
        a = self.at(p, x)
        nf, nk = a.F.shape[2], len(KERNELS)
        own = np.concatenate([(a.F**2).swapaxes(1, 2), diagonals(self.base.scales[p.scale], a), a.white * np.array([noise, noise, 1])[:, None]], 1)
        var = np.einsum("hpm,ph->pm", p.amp[:, :-1] @ own, np.eye(len(own))[p.which]) + p.amp[:, -1:]
        sp = p.hyp.spread[p.which, None]
        mean, k = a.base[p.which], None
        if b is not None:
            k = self.cov(p, a, b)
            mean = mean + (k @ p.alpha[..., None])[..., 0] * sp
            var = var - ((k @ p.inv) * k).sum(2)
        return mean, np.maximum(var, 1e-10) * sp**2 + noise * p.known, a, k

    def combine(self, ms, level):
        W, mus, vs = [], [], []
        for p, (mean, var, *_) in zip(self.parts, ms):
            w = p.weight / p.weight.sum()
            mu = w @ mean
            W.append(p.weight.sum()), mus.append(mu), vs.append(w @ np.sqrt(var + (mean - mu) ** 2))
        back = [(lambda z: self.sign * np.exp(np.clip(z, -300, 300))) if p.scale else (lambda z: z) for p in self.parts]
        value = sum(w * f(mu) for w, f, mu in zip(W, back, mus))
        t = stdtrit(T["dof"] + 0.5 * len(self.runs.y), 0.5 + level / 2) * T["widen"]
        lo = hi = 0
        for p, w, f, mu, sd in zip(self.parts, W, back, mus, vs):
            gap = value - f(mu)
            if p.scale:
                gap = gap / np.maximum(np.abs(value), np.abs(f(mu)))
            half = t * np.sqrt(sd**2 + gap**2)
            e = f(mu - half), f(mu + half)
            lo, hi = lo + w * np.minimum(*e), hi + w * np.maximum(*e)
        out = np.array([value, lo, hi])
        if self.sign and self.sign == self.base.sign:
            eps = 0.1 * min(self.base.least, np.abs(self.runs.y).min(initial=np.inf))
            out = self.sign * eps * (np.logaddexp(0, self.sign * out / eps) + 1e-6)
        return Band(*out)

    def predict(self, x, level, noise):
        return self.combine([self.moments(p, b, x, noise) for p, b in zip(self.parts, self._runs)], level)

    def value(self, x):
        return self.predict(x, 0.95, False).value

    def relatives(self, x):
        s = self.base.scales[0]
        return dict(zip(self.base.names, s.pool.view((x - self.base.low) / self.base.span, False).curves.T))

    def stages(self, x):
        r = self.runs
        return {"base": self.base.migrate(Runs(r.x[:0], r.y[:0], r.sd[:0]), self.configuration).value(x)}

    def left_out(self):
        ms = []
        for p in self.parts:
            dg = np.einsum("pii->pi", p.inv)
            sp = p.hyp.spread[p.which, None]
            z = np.log(np.abs(self.runs.y)) if p.scale else self.runs.y
            ms.append((z - p.alpha / dg * sp, sp**2 / dg))
        return self.combine(ms, 0.95)

    def assess(self):
        r = self.runs
        n = len(r.y)
        lean = sum(p.weight @ (np.abs(p.hyp.mix) / (np.abs(p.hyp.mix).sum(1, keepdims=True) + 1e-300))[p.which] for p in self.parts)
        weights = dict(zip(self.base.names, map(float, lean)))
        if not n:
            return Assessment(Band(r.y, r.y, r.y), r.y, r.y, np.zeros(0, bool), weights, ())
        alone = replace(self.base, relatives=False).migrate(r, self.configuration).left_out().value if n > 1 else r.y * np.nan
        return Assessment(self.left_out(), self.stages(r.x)["base"], alone, np.zeros(n, bool), weights, ())

    def planner(self, candidates, region, budget):
        return Planner(self, candidates, region)


class Planner:
    def __init__(self, model, candidates, region):
        self.items = []
        for p, b in zip(model.parts, model._runs):
            mc, vc, ac, kc = model.moments(p, b, candidates, True)
            mr, vr, ar, kr = model.moments(p, b, region, False)
            C = model.cov(p, ac, ar)
            if b is not None:
                C = C - kc @ p.inv @ kr.swapaxes(1, 2)
            w = p.weight / p.weight.sum()
            sp2 = p.hyp.spread[p.which] ** 2
            dc, dr = (mc - w @ mc) * np.sqrt(w)[:, None], (mr - w @ mr) * np.sqrt(w)[:, None]
            C = np.einsum("p,pij->ij", w * sp2, C) + dc.T @ dr
            self.items.append([p.weight.sum() / (w @ vr + (dr**2).sum(0)).sum(), C, w @ vc + (dc**2).sum(0), (p, b, ac, kc, dc, w * sp2), []])
        self.model, self.candidates = model, candidates

    def scores(self):
        return sum(w * (C**2).sum(1) / v for w, C, v, *_ in self.items)

    def take(self, i):
        for item in self.items:
            _, C, v, (p, b, ac, kc, dc, w), past = item
            col = self.model.cov(p, ac, self.model.at(p, self.candidates[[i]]))[..., 0]
            if b is not None:
                col = col - (kc @ (p.inv @ kc[:, i, :, None]))[..., 0]
            col = (w @ col + dc.T @ dc[:, i] - sum(c * c[i] for c in past)) / np.sqrt(v[i])
            past.append(col)
            item[1], item[2] = C - np.outer(col, C[i] / np.sqrt(v[i])), np.maximum(v - col**2, v * 1e-6)
