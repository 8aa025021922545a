"""MobileNetV3-small in plain NumPy, from the paper's table, to hold the ONNX graph against."""

import numpy as np

# Table 2 of Howard et al. 2019: kernel, expanded, out, squeeze and excite, hard swish, stride.
TABLE = {
    '0.0': (3, 16, 16, True, False, 2),
    '1.0': (3, 72, 24, False, False, 2),
    '1.1': (3, 88, 24, False, False, 1),
    '2.0': (5, 96, 40, True, True, 2),
    '2.1': (5, 240, 40, True, True, 1),
    '2.2': (5, 240, 40, True, True, 1),
    '3.0': (5, 120, 48, True, True, 1),
    '3.1': (5, 144, 48, True, True, 1),
    '4.0': (5, 288, 96, True, True, 2),
    '4.1': (5, 576, 96, True, True, 1),
    '4.2': (5, 576, 96, True, True, 1),
}


def hard_sigmoid(x):
    return np.clip(x + 3, 0, 6) / 6


def hard_swish(x):
    return x * hard_sigmoid(x)


def relu(x):
    return np.maximum(x, 0)


def patches(x, side, stride):
    padded = np.pad(x, [(side // 2,) * 2] * 2 + [(0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (0, 1))
    return windows[::stride, ::stride]


def forward(weights, pixels):
    """Take (224, 224, 3) bytes, and return the 576 pooled values."""

    def norm(x, name):
        mean, variance = weights[f'{name}.running_mean'], weights[f'{name}.running_var']
        unit = (x - mean) / np.sqrt(variance + 1e-5)
        return unit * weights[f'{name}.weight'] + weights[f'{name}.bias']

    def mix(x, name):
        return x @ weights[f'{name}.weight'][:, :, 0, 0].T + weights.get(f'{name}.bias', 0)

    x = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    x = np.einsum('hwcij,ocij->hwo', patches(x, 3, 2), weights['conv_stem.weight'])
    x = hard_swish(norm(x, 'bn1'))
    for number, (side, expanded, out, excites, swishes, stride) in TABLE.items():
        name, act, y = f'blocks.{number}', hard_swish if swishes else relu, x
        first = expanded == x.shape[2]
        if not first:
            y = act(norm(mix(y, f'{name}.conv_pw'), f'{name}.bn1'))
        kernels = weights[f'{name}.conv_dw.weight'][:, 0]
        y = np.einsum('hwcij,cij->hwc', patches(y, side, stride), kernels)
        y = act(norm(y, f'{name}.bn{1 if first else 2}'))
        if excites:
            squeezed = relu(mix(y.mean(axis=(0, 1)), f'{name}.se.conv_reduce'))
            y = y * hard_sigmoid(mix(squeezed, f'{name}.se.conv_expand'))
        y = mix(y, f'{name}.conv_pw' if first else f'{name}.conv_pwl')
        y = norm(y, f'{name}.bn{2 if first else 3}')
        x = x + y if stride == 1 and out == x.shape[2] else y
    return hard_swish(norm(mix(x, 'blocks.5.0.conv'), 'blocks.5.0.bn1')).mean(axis=(0, 1))


def embedding(pooled):
    roots = np.sqrt(pooled + 0.375)
    return roots / np.sqrt(np.mean(roots**2))
