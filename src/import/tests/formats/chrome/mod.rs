mod corpus;
mod damage;
mod phases;
mod properties;
