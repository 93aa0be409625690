"""Tries berm on real projects: does `berm init` give a true verdict, and do the project's own past fixes merge whole?"""
