string[<=1] refused_chunk
Violation[] violations
Margin[] margins
string[<=1] certificate_id
