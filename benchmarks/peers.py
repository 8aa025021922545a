"""The peers' side of the whole-process comparisons: `python -m benchmarks.peers NAME FILE...`."""

import csv
import sys
from pathlib import Path


def river(table: str) -> None:
    from river import linear_model, metrics, naive_bayes, preprocessing

    scaler = preprocessing.StandardScaler()
    models = [linear_model.SoftmaxRegression(), naive_bayes.GaussianNB()]
    scores = [metrics.Accuracy() for _ in models]
    with open(table, newline='') as file:
        for line in csv.DictReader(file):
            label = line.pop('label')
            sample = {name: float(cell) for name, cell in line.items()}
            scaler.learn_one(sample)
            sample = scaler.transform_one(sample)
            for model, score in zip(models, scores):
                score.update(label, model.predict_one(sample))
                model.learn_one(sample, label)
    print(*scores)


def rosbags(*bags: str) -> None:
    from rosbags.rosbag2 import Reader
    from rosbags.typesys import Stores, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    for bag in bags:
        with Reader(Path(bag)) as reader:
            for connection, _, raw in reader.messages():
                store.deserialize_cdr(raw, connection.msgtype)


if __name__ == '__main__':
    {'river': river, 'rosbags': rosbags}[sys.argv[1]](*sys.argv[2:])
