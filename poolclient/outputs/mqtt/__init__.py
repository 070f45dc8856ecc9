"""State, commands and Home Assistant's discovery, over MQTT."""
