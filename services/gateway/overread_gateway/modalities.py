"""The installed modalities."""

from fastapi import APIRouter

from overread.modality import find_modality, modality_names
from overread_client.schemas import Modality, Page
from overread_gateway.access import authorize
from overread_runtime.roles import Action

router = APIRouter(tags=["modalities"])


@router.get("/modalities", dependencies=[authorize(Action.VIEW_MODELS, minds_reach=True)])
def list_modalities() -> Page[Modality]:
    items = [
        Modality(
            name=m.name,
            takes_rows=m.takes_rows,
            suffixes=m.suffixes,
            companions=m.companions,
            several=m.several,
            series=m.series,
            bids_suffix=m.bids_suffix,
            options=m.options.model_json_schema(),
        )
        for m in map(find_modality, modality_names())
    ]
    return Page(items=items, next_cursor=None)
