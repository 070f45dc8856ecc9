from poolclient.events import Bus, DeviceFault, HardwareError


def test_an_event_published_during_a_delivery_reaches_everyone_after_its_cause():
    def react(event):
        if isinstance(event, HardwareError):
            bus.publish(DeviceFault(event.device))

    bus, heard = Bus(), []
    bus.subscribe(react)
    bus.subscribe(heard.append)
    bus.publish(HardwareError(3))
    assert heard == [HardwareError(3), DeviceFault(3)]


def test_a_subscribers_fault_is_logged_and_reaches_neither_publisher_nor_other_subscribers(caplog):
    bus, heard = Bus(), []
    bus.subscribe(lambda event: 1 / 0)
    bus.subscribe(heard.append)
    for device in (0, 1):
        bus.publish(DeviceFault(device))
    assert heard == [DeviceFault(0), DeviceFault(1)]
    assert caplog.text.count("ZeroDivisionError") == 2
