"""Uploading another recommender's lists, and removing them again."""

import streamlit as st

import core
from explorer.server import access
from explorer.services import lists, uploads
from explorer.services.worker import CONTROLS, as_control
from explorer.widgets import text


def draw(data: core.Dataset) -> None:
    target = lists.lists_folder(data) / "new"
    if reason := access.refusal("import", target):
        return text.note("{}", reason)
    access.admit_uploads(target)
    # New keys empty the controls, once their file is saved. A file counts only for the data that it was given for.
    key = f"{data.digest[:24]}-{st.session_state.setdefault('lists_added', 0)}"
    with st.container(horizontal=True):
        name = st.text_input("Name", "", lists.LONGEST_NAME, f"list-name-{key}", placeholder="As the file", width=130)
        encoding = st.selectbox(CONTROLS["encoding"], ["utf-8", *core.ENCODINGS], width=150, key=f"list-text-{key}")
        with st.container(key="upload-lists", width=320):
            label, limit = "A table of user_id, item_id and rank", core.MAX_UPLOAD_BYTES // 10**6
            file = st.file_uploader(label, key=f"list-file-{key}", max_upload_size=limit)
    if file:
        attempt = file.file_id, name.strip() or lists.name_for(file.name), encoding
        if st.session_state.get("lists_refused", (None,))[0] != attempt:  # or each click would read it again
            try:
                with core.naming_options(as_control), st.spinner("Reading the lists"):
                    lists.add(data, attempt[1], core.Upload(file.name, file.getvalue()), encoding)
                    st.session_state["lists_added"] += 1
            except core.KparError as error:
                st.session_state["lists_refused"] = attempt, str(error)
            else:
                uploads.release([file])
                st.rerun()
        text.notice(st.session_state["lists_refused"][1], here=True)
    for each, saved in lists.saved_for(data).items():
        with st.container(horizontal=True, vertical_alignment="center"):
            text.note("{}: {}" + ", for the earlier data" * saved.is_earlier, each, text.count(saved.rows, "row"))
            st.button("Remove", f"remove-{key}-{each}", on_click=lists.remove, args=(data, each), type="tertiary")
