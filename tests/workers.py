"""A stand-in for worker processes, whose start-up would be a third of the tests' time."""

import pickle


def in_this_process(_, function, items):
    """Everything still goes through pickle, as it would on its way to a worker and back."""

    def sent(value):
        return pickle.loads(pickle.dumps(value))

    for index, item in enumerate(items):
        try:
            outcome = sent(function)(sent(item))
        except Exception as error:
            outcome = error
        yield index, sent(outcome)
