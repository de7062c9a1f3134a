"""Random work for the trigger and the agent, with checks after every cycle: scripts/soak."""
