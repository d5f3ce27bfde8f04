"""The exporter behind `clawtool export intents`: examples in, a .pcla file for pico-claw out."""
