"""What a person's labels of everything would give, from an LLM's labels and a few of the person's.

One model of the person's grades serves live judging, imputation and fixed plans. Frames in, frames out.
"""
