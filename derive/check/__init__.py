"""Reading a hand calculation, judging each link of it, and naming the slips."""
