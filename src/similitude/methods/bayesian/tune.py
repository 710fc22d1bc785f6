T = dict(
    # pool
    p_len=0.0, p_len_sd=1.2, p_dlen=0.3, p_dlen_sd=0.7, p_bend_sd=2.0, p_rough=-1.0, p_rough_sd=3.0, p_gain_sd=0.4,
    p_small=200, p_it=14, p_it2=2, p_tol=0.3,
    # amplitudes, log sd
    bias=-1.2, gain=-1.6, prop=-1.9, curve=-3.0, shift=-3.2, stretch=-2.7, family=-0.5, shape=-0.7, trend=-2.6, utrend=-2.6,
    quad=-3.5, gtrend=-3.3, lbias=-2.5, lgain=-2.5, lshift=-3.5, lfamily=-1.4, omap=-2.5, dev=-1.2, res=-2.7, berr=0.0, noise=0.0, noise2=0.0, nugget=-7.0,
    cross=-3.5,
    sd_all=0.9, sd_tier=0.9, sd_rough=1.2, sd_group=1.0, sd_leaf=0.6, sd_noise=1.0, sd_berr=0.6, sd_bias=1.3, draw=0.6,
    len_sd=0.6, len_draw=0.5, res_len=-0.5, own_len=-0.7, local=1.5, map_len=2.5, relevance=0.5,
    pr_single=0.0, pr_config=0.0, pr_prop=-2.5, pr_affine=-2.5, pr_own=-3.0, pr_scale=3.0, cfg_shrink=-0.5, single_shrink=-0.3,
    particles=48, it_a=3, it_b=4, temper=1.0, alloc=0.5, occam=1.0, keep=0.01, widen=1.0, clean=0.2, dof=8.0, damp=1.0,
    own_trend=-1.2, own_quad=-2.0, own_noise=-3.0,
)
