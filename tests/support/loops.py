"""v1 loops in the text form."""


def v1_loop(name, start, body, result):
    """A loop over one float. `body` reads `<name>/x` and makes `result`; `<name>/exit` leaves."""
    return f"""
        {name}/enter = Enter({start}, frame_name="{name}")
        {name}/merge = Merge({name}/enter, {name}/next)
        {name}/limit = Const(9.0, ^{name}/merge)
        {name}/less = Less({name}/merge, {name}/limit)
        {name}/cond = LoopCond({name}/less)
        {name}/switch = Switch({name}/merge, {name}/cond)
        {name}/x = Identity({name}/switch:1)
        {body}
        {name}/next = NextIteration({result})
        {name}/exit = Exit({name}/switch)
    """
