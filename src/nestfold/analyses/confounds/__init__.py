"""Do the predictors tell more than the confounds, and did correcting for them do harm?"""
