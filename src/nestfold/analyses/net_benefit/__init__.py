"""Would acting on the predicted risks do more good than harm?"""
