"""Overread as an application entity: its name, and its side of TLS."""

import logging
import ssl

from pynetdicom import AE, _config

from overread_client.trust import verifying
from overread_runtime.settings import Settings

_config.LOG_HANDLER_LEVEL = "none"
logging.getLogger("pynetdicom").setLevel(logging.CRITICAL + 1)  # its faults reach us as statuses


def ours(settings: Settings) -> AE:
    return AE(settings.dicom_ae_title)


def server_tls(settings: Settings) -> ssl.SSLContext | None:
    if not settings.dicom_tls_cert:
        return None
    context = _with_our_certificate(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), settings)
    if settings.dicom_tls_ca:
        context.load_verify_locations(settings.dicom_tls_ca)
        context.verify_mode = ssl.CERT_REQUIRED
    return context


def client_tls(settings: Settings, ca: str | None) -> ssl.SSLContext:
    """It trusts the PEM text `ca`, or else the authority of the settings, or else the system's."""
    context = verifying(None if ca else settings.dicom_tls_ca, ca)
    return _with_our_certificate(context, settings)


def _with_our_certificate(context: ssl.SSLContext, settings: Settings) -> ssl.SSLContext:
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    if settings.dicom_tls_cert:
        context.load_cert_chain(settings.dicom_tls_cert, settings.dicom_tls_key, password="")  # never a prompt
    return context
