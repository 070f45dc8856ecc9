"""Publishes the state and Home Assistant's discovery message over MQTT, and takes commands."""
