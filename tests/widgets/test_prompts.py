"""The widget that compares two prompts, in JupyterLab."""

from playwright.sync_api import expect

TRIAL = """import workbench as wb
prompts = {"built-in": "en", "strict": "Be strict, and reply in JSON."}
trials = wb.try_prompts("sample", prompts, model="simulated", base_url=wb.simulated_llm(), sample=40, progress=False)"""


def test_what_a_prompt_fixed_the_other_broke(lab):
    page = lab.run(TRIAL, "view = wb.explore_prompts(trials)\nview")
    passages = page.locator(".wb-text")
    expect(page.locator(".wb-list tr").nth(1).get_by_text("Simulated:")).to_have_count(2)
    fixed = passages.all_text_contents()
    page.get_by_label("Old", exact=True).select_option(label="strict")
    expect(passages).to_have_count(0)
    page.get_by_label("New", exact=True).select_option(label="built-in")
    page.get_by_label("Outcome", exact=True).select_option(label="Broke")
    expect(page.get_by_text(f"Broke: {len(fixed)} item")).to_be_visible()
    expect(passages).to_have_text(fixed)
    lab.run(f"assert (view.selection['grade'] == view.selection['reference']).to_list() == [True] * {len(fixed)}")
