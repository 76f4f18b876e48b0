bool ready
string[<=1] fault
NodeHealth[] nodes
