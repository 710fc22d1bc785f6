"""Fit the pool's parameters by average-information Newton steps."""

import numpy as np
from scipy.linalg import lapack

from similitude.methods.bayesian.kernel import bend, blend, gaussian, matern, squared_distances
from similitude.methods.bayesian.pool import LEVEL, Pool
from similitude.methods.bayesian.tune import T

JITTER = 1e-11


class Problem:
    def __init__(self, x, t, owners, known, shape, count, active):
        self.x, self.t, self.owners, self.known, self.shape, self.count, self.active = x, t, owners, known, shape, count, active
        edges = np.searchsorted(owners, np.arange(count + 1))
        self.blocks = [slice(a, b) for a, b in zip(edges, edges[1:])]
        self.member = np.eye(count)[owners]

    def take(self, rows):
        return Problem(self.x[rows], self.t[rows], self.owners[rows], self.known[rows], self.shape[rows], self.count, self.active)

    def unpack(self, p):
        d, K = self.x.shape[1], self.count
        lengths, own, bends = p[: 3 * d].reshape(3, d)
        gains, dev, noise = p[3 * d : 3 * d + 3 * K].reshape(3, K)
        amp, r0, r1, hetero = p[-4:]
        rough = 1 / (1 + np.exp(-np.array([r0, r1])))
        return (np.exp(-lengths) * self.active, np.exp(-own) * self.active, bends, gains, np.exp(amp), np.exp(2 * dev) * (K > 1), np.exp(2 * noise), rough, 1 / (1 + np.exp(-hetero)))

    def evaluate(self, p):
        """Negative log likelihood, and a function for its gradient and information."""
        shared, own, bends, gains, amp, dev, noise, rough, hetero = self.unpack(p)
        K, (N, d) = self.count, self.x.shape
        u = bend(self.x, bends)[0] - 0.5
        g = (gains * amp)[self.owners]
        gg = g[:, None] * g
        r2 = squared_distances(u * shared, u * shared)
        kf, slope = matern(r2)
        smooth = gaussian(r2)
        kf -= smooth
        kf *= gg
        kf *= rough[0]
        turn = kf
        smooth *= gg
        kf = turn + smooth
        cov = kf.copy()
        parts = []
        for k, b in enumerate(self.blocks):
            cov[b, b] += LEVEL
            if K > 1:
                r2 = squared_distances(u[b] * own, u[b] * own)
                m, ms = matern(r2)
                s = gaussian(r2)
                tk = (m - s) * (rough[1] * dev[k])
                kd = tk + s * dev[k]
                cov[b, b] += kd
                parts.append((kd, tk, ms, s))
        white = noise[self.owners] * (1 - hetero + hetero * self.shape)
        noises = white + self.known + JITTER * (g * g + dev[self.owners] + LEVEL) + 1e-9
        cov.flat[:: N + 1] += noises
        chol, info = lapack.dpotrf(cov.T, lower=1, overwrite_a=1)
        if info:
            return np.inf, None, None
        alpha = lapack.dpotrs(chol, self.t, lower=1)[0]
        value = 0.5 * self.t @ alpha + np.log(chol.diagonal()).sum()

        def derive():
            inv = lapack.dpotri(chol, lower=1)[0]
            inv = inv + inv.T
            inv.flat[:: N + 1] *= 0.5
            e = (bend(self.x, bends + 1e-3)[0] - bend(self.x, bends - 1e-3)[0]) / 2e-3
            a = alpha[:, None]
            basis = np.hstack([a, u * a, u * u * a, e * a, u * e * a])
            plain = np.hstack([np.ones((N, 1)), u])

            def moves(S, W, b, inverse):
                ub, eb = u[b], e[b]
                R = S @ basis[b]
                r0, ru, ruu, re, rue = R[:, :1], *(R[:, 1 + i * d : 1 + (i + 1) * d] for i in range(4))
                Q = (W * S) @ plain[b]
                lever = Q[:, :1] * ub - Q[:, 1:]
                i2 = inverse**2
                return ((ub * ub * r0 - 2 * ub * ru + ruu) * i2, 2 * (ub * lever).sum(0) * i2,
                        -(ub * eb * r0 - ub * re - eb * ru + rue) * i2, -2 * (eb * lever).sum(0) * i2)

            V, tr = np.zeros((N, len(p))), np.zeros(len(p))
            S = slope * gg
            S *= rough[0]
            S += smooth * (1 - rough[0])
            V[:, :d], tr[:d], V[:, 2 * d : 3 * d], tr[2 * d : 3 * d] = moves(S, inv, slice(None), shared)
            o = 3 * d
            byk = kf @ (self.member * a)
            total = byk.sum(1)
            rows = np.einsum("ij,ij->i", inv, kf)
            V[:, o : o + K] = (byk + self.member * total[:, None]) / gains
            tr[o : o + K] = 2 * rows @ self.member / gains
            V[:, -4], tr[-4] = 2 * total, 2 * rows.sum()
            V[:, -3], tr[-3] = turn @ alpha * (1 - rough[0]), np.vdot(inv, turn) * (1 - rough[0])
            for k, (b, (kd, tk, ms, s)) in enumerate(zip(self.blocks, parts)):
                W = inv[b, b]
                v1, t1, v2, t2 = moves(ms * (rough[1] * dev[k]) + s * ((1 - rough[1]) * dev[k]), W, b, own)
                V[b, d : 2 * d] = v1
                V[b, 2 * d : o] += v2
                tr[d : 2 * d] += t1
                tr[2 * d : o] += t2
                V[b, o + K + k], tr[o + K + k] = 2 * kd @ alpha[b], 2 * (W * kd).sum()
                V[b, -2] = tk @ alpha[b] * (1 - rough[1])
                tr[-2] += (W * tk).sum() * (1 - rough[1])
            diag = inv.diagonal()
            V[:, o + 2 * K : o + 3 * K] = self.member * (2 * white * alpha)[:, None]
            tr[o + 2 * K : o + 3 * K] = (2 * white * diag) @ self.member
            dh = noise[self.owners] * (self.shape - 1) * hetero * (1 - hetero)
            V[:, -1], tr[-1] = dh * alpha, dh @ diag
            q = alpha @ V
            info = 0.5 * V.T @ (inv @ V)
            # a variance that is far too large has little average information; this floor keeps its step in bounds
            idx = np.r_[o + K : o + 3 * K, -4]
            info[idx, idx] += 0.3 * np.maximum(tr[idx] - q[idx], 0)
            return 0.5 * (tr - q), info, diag

        return value, derive, (alpha, noises)


def prior(d, K, even, signs, active):
    n = 3 * d + 3 * K + 4
    mean, cov = np.zeros(n), np.zeros((n, n))
    eye, one = np.eye(d), np.ones((d, d))
    base = T["p_len"] + 0.5 * np.log(max(active.sum(), 1)) - 0.5
    mean[:d], mean[d : 2 * d], mean[2 * d : 3 * d] = base, base + T["p_dlen"], even
    c = T["p_len_sd"] ** 2 * eye + 0.7 * one
    cov[: 2 * d, : 2 * d] = np.block([[c, c], [c, c + T["p_dlen_sd"] ** 2 * (eye + one)]])
    cov[2 * d : 3 * d, 2 * d : 3 * d] = T["p_bend_sd"] ** 2 * eye
    o, eye, one = 3 * d, np.eye(K), np.ones((K, K))
    mean[o : o + K], mean[o + K : o + 2 * K], mean[o + 2 * K : o + 3 * K] = signs, -1.2, -4.0
    cov[o : o + K, o : o + K] = (T["p_gain_sd"] ** 2 if K > 1 else 1e-4) * eye
    cov[o + K : o + 2 * K, o + K : o + 2 * K] = 0.5 * eye + 2.5 * one
    cov[o + 2 * K : o + 3 * K, o + 2 * K : o + 3 * K] = 0.7 * eye + 9 * one
    mean[-4:] = 0.3, T["p_rough"], T["p_rough"], -2.0
    cov[-4:, -4:] = np.diag([1.2**2, T["p_rough_sd"] ** 2, T["p_rough_sd"] ** 2, 9.0])
    return mean, np.linalg.inv(cov)


def descend(problem, p, mean, precision, steps):
    def total(p):
        value, derive, state = problem.evaluate(p)
        return value + 0.5 * (p - mean) @ precision @ (p - mean), derive, state

    value, derive, state = total(p)
    damping = 1.0
    while steps > 0:
        gradient, information, _ = derive()
        gradient = gradient + precision @ (p - mean)
        while steps > 0:
            steps -= 1
            step = -np.linalg.solve(information + precision + damping * np.eye(len(p)), gradient)
            if -0.5 * gradient @ step < T["p_tol"]:
                return p, value, state, derive
            step *= min(1, 2.0 / np.abs(step).max())
            trial = total(p + step)
            if trial[0] < value:
                p, (value, derive, state) = p + step, trial
                damping *= 0.4
                break
            damping = damping * 6 + 2
    return p, value, state, derive


def subsample(owners, count, most):
    sizes = np.bincount(owners, minlength=count)
    if sizes.sum() <= most:
        return np.arange(len(owners))
    ranked = np.sort(sizes)
    cap = int(max((most - np.r_[0, ranked.cumsum()[:-1]]) / np.arange(count, 0, -1)))
    starts = np.r_[0, sizes.cumsum()]
    rng = np.random.default_rng(0)
    return np.concatenate([s + np.sort(rng.permutation(n)[:cap]) for s, n in zip(starts, sizes)])


def orientation(x, t, owners, count):
    """+1 or -1 for each process: whether it rises where the others do."""
    if count == 1:
        return np.ones(1)
    k = gaussian(squared_distances(x, x) / (0.15 * x.shape[1])) + 1
    fitted = np.column_stack([k[:, m] @ np.linalg.solve(k[np.ix_(m, m)] + 0.05 * np.eye(m.sum()), t[m]) for m in owners == np.arange(count)[:, None]])
    agreement = np.eye(count)[owners].T @ (fitted * t[:, None]) / np.bincount(owners)[:, None]
    lead = np.linalg.eigh(agreement + agreement.T)[1][:, -1]
    lead = lead * np.sign(lead[np.abs(lead) > 1e-6][0]) if abs(np.sign(lead).sum()) < 0.5 else lead * np.sign(np.sign(lead).sum())
    return np.where(lead < -0.2 / np.sqrt(count), -1.0, 1.0)


def fit_pool(x, z, variance, shape, owners, count, even, active):
    sizes = np.bincount(owners)
    levels = np.bincount(owners, z) / sizes
    spreads = np.sqrt(np.bincount(owners, (z - levels[owners]) ** 2) / sizes)
    varied = spreads > 1e-9 * np.abs(levels)
    spreads = np.where(varied, spreads, np.exp(np.log(spreads[varied]).mean()) if varied.any() else 0.1 * np.abs(levels).max() or 1.0)
    t = (z - levels[owners]) / spreads[owners]
    rows = subsample(owners, count, int(T["p_small"]))
    signs = orientation(bend(x[rows], even)[0], t[rows], owners[rows], count)
    spreads = spreads * signs
    problem = Problem(x, t * signs[owners], owners, np.nan_to_num(variance / spreads[owners] ** 2), shape, count, active)
    d = x.shape[1]
    mean, precision = prior(d, count, even, 1.0, active)
    p = mean.copy()
    p[3 * d + 2 * count : 3 * d + 3 * count] = -2.3
    p[: 2 * d] -= 0.4
    p, value, state, _ = descend(problem.take(rows), p, mean, precision, int(T["p_it"]) + (6 if len(rows) < 120 else 0))
    if len(rows) < len(x):
        problem = problem.take(subsample(owners, count, 600))
        p, value, state, _ = descend(problem, p, mean, precision, int(T["p_it2"]))
    shared, own, bends, gains, amp, dev, noise, rough, hetero = problem.unpack(p)
    alpha, noises = state
    gains = gains * amp
    byowner = problem.member * alpha[:, None]
    weights = np.array([np.outer(alpha * gains[problem.owners], gains), byowner * dev]) * spreads
    pool = Pool(bends, shared, own, rough, gains, dev, bend(problem.x, bends)[0], problem.owners, noises, weights, levels + spreads * LEVEL * byowner.sum(0))
    evidence = -(value + np.log(np.abs(spreads[problem.owners])).sum()) / len(alpha)
    known = np.bincount(problem.owners, problem.known) / np.bincount(problem.owners)
    return pool, spreads, noise + known, hetero, evidence
