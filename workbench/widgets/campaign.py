"""A campaign's status, to keep an eye on while people grade."""

import anywidget
import ipywidgets as widgets
import traitlets

from workbench.annotation.campaign import Campaign
from workbench.markup import macros
from workbench.messages import InputError, collect_notes
from workbench.widgets.rejudging.widget import read_static

_HTML = macros("widgets/campaign.html.j2")


class _StatusPage(anywidget.AnyWidget):
    _esm = read_static("link.js", "status.js")
    value = traitlets.Unicode().tag(sync=True)


class CampaignWidget(widgets.VBox):
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        self._page = _StatusPage()
        button = widgets.Button(description="Refresh", tooltip="Read the logs again")
        button.on_click(lambda _: self._refresh())
        super().__init__([self._page, button])
        self._refresh()

    def __repr__(self) -> str:
        return f"The status of the campaign {self._campaign.name}. Run the cell to see it."

    def _refresh(self) -> None:
        campaign = self._campaign
        try:
            with collect_notes() as notes:
                frames = campaign.progress(), campaign.status(), campaign.agreement(campaign.population)
            self._page.value = _HTML.status(campaign, *(frame.to_dicts() for frame in frames), notes)
        except InputError as error:
            self._page.value = _HTML.problem(str(error))


def explore_campaign(campaign: Campaign) -> CampaignWidget:
    """A widget with each annotator's progress, pace and accuracy, and each pair's agreement so far.

    Its button reads the logs again. The same figures are frames in `campaign.status()` and `campaign.agreement()`.

    >>> explore_campaign(wb.create_campaign(sample, "third", annotators=["ann", "bo"], folder="third"))
    The status of the campaign third. Run the cell to see it.
    """
    if not isinstance(campaign, Campaign):
        raise InputError("Give a campaign, as wb.open_campaign(collection, name) returns it.")
    return CampaignWidget(campaign)
