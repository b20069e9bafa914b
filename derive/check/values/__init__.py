"""The numbers of a run, those that a writer may fairly hold, and the slips that give others."""
