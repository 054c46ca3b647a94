"""NumPy, SciPy and scikit-learn, whose wheels bring their own OpenMP and Fortran runtimes.

The argument is a library that uses the system's libgomp, and is loaded after them.
"""

import ctypes
import multiprocessing
import sys

import numpy
import scipy.linalg
import sklearn.cluster
import threadpoolctl


def trace_of_inverse(size):
    return round(float(scipy.linalg.inv(numpy.eye(size) * 4).trace()), 6)


points = numpy.random.default_rng(1).normal(size=(600, 2)) + numpy.repeat([[0], [20], [40]], 200, axis=0)
with threadpoolctl.threadpool_limits(2):
    labels = sklearn.cluster.KMeans(3, random_state=0).fit_predict(points)
print("clusters", numpy.bincount(labels))
print("library", ctypes.CDLL(sys.argv[1]).work())
print("runtimes", sorted(pool["prefix"] for pool in threadpoolctl.threadpool_info()))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print("children", pool.map(trace_of_inverse, [4, 8]))
