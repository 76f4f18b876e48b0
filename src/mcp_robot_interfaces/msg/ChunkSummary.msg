string chunk_id
string summary
float64 duration
