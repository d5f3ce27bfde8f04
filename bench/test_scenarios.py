"""What `pytest bench` runs: one item for each scenario of the chosen suite."""


def test_scenario(hil_scenario):
    hil_scenario.run()
