"""Carry out solver runs, and never lose one."""

from calibrum.campaign.campaign import Campaign
from calibrum.campaign.conduct import conduct
from calibrum.campaign.mpi import is_coordinator, under_launcher
from calibrum.campaign.record import Record
from calibrum.campaign.settings import Settings
from calibrum.campaign.stopping import Stopped
from calibrum.campaign.trial import read_folder, try_once

__all__ = [
    "Campaign",
    "Record",
    "Settings",
    "Stopped",
    "conduct",
    "is_coordinator",
    "read_folder",
    "try_once",
    "under_launcher",
]
