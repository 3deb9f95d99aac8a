from jpviz._output.graphviz import Picture


class TitledPicture(Picture):
    pass


def frame_label(rows):
    cells = "".join(f'<tr><td align="left">{row}</td></tr>' for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'
