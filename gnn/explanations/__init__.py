"""What the tasks' explanations share. Evidence is weighed by removing it and scoring again."""
