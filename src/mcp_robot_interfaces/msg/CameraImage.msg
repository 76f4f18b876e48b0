string camera
string mime_type
uint8[] data
