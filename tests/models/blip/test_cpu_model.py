import pytest


@pytest.mark.pretrained
@pytest.mark.parametrize("top_k", [1, 3])
def test_mixing_pictures_changes_no_answer_and_no_confidence(blip, photo, top_k):
    pictures = [blip.see(photo), blip.see(photo.with_name("coffee.jpg"))]
    long = "If you had to name the one thing that fills most of this little picture, what is it?"
    asked = [(1, "What is this?"), (0, "What is this?"), (0, long), (1, "What is this?")]
    alone = [blip.ask(pictures[number], question, top_k=top_k) for number, question in asked]
    assert blip.ask_across(pictures, asked, top_k, 0.0) == alone
    assert blip.ask_across(pictures, asked[:1], top_k, 0.0) == alone[:1]
