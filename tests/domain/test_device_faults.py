from kiosk.domain.device_faults import MESSAGE_TEMPLATES, FaultCode


def test_fault_codes_all_have_templates():
    assert set(MESSAGE_TEMPLATES) == set(FaultCode)
